"""`foehn tensor` on regridding weights, in the layouts that ESMF and SCRIP document."""

import netCDF4
import numpy as np
import pytest
from scipy import sparse

# A grid of 4 by 3 cells goes to one of 3 by 2. The last cell of each has no link, and the second
# link occurs twice.
ROWS, COLUMNS = np.array([1, 2, 2, 2, 5, 4]), np.array([11, 2, 7, 2, 1, 4])
WEIGHTS = np.array([1.0, 0.25, 0.5, 0.25, 0.5, 1.0])
TERMS = np.outer(WEIGHTS, [1, 2, 3, 4])
MATRIX = sparse.coo_array((WEIGHTS, (ROWS - 1, COLUMNS - 1)), shape=(6, 12)).toarray()
CONSERVATIVE = {"map_method": "Conservative remapping"}
COPIES = {rank: "Y({0}) = W({0})".format(",".join("ijklm"[:rank])) for rank in range(2, 6)}


def write(path, dimensions, variables, attributes, kind="NETCDF3_CLASSIC"):
    """A variable is its dimensions and its values, or `None` to leave it out."""
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.setncatts(attributes)
        for name, length in dimensions.items():
            file.createDimension(name, length)
        for name, (along, values) in ((k, v) for k, v in variables.items() if v):
            stored = "i4" if np.asarray(values).dtype.kind == "i" else "f8"
            file.createVariable(name, stored, along.split(), zlib=kind == "NETCDF4")[:] = values


GRIDS = {"src_grid_dims": ("rank", [4, 3]), "dst_grid_dims": ("rank", [3, 2])}
LINKS = {"row": ("n_s", ROWS), "col": ("n_s", COLUMNS), "S": ("n_s", WEIGHTS)}


def esmf(path, kind="NETCDF3_CLASSIC", variables=(), **attributes):
    dimensions = {"n_a": 12, "n_b": 6, "n_s": 6, "rank": 2, "num_wgts1": 2}
    write(path, dimensions, GRIDS | LINKS | dict(variables), attributes, kind)


def scrip(path, terms=1, **attributes):
    dimensions = {"src_grid_size": 12, "dst_grid_size": 6, "num_links": 6, "num_wgts": terms}
    variables = {
        "dst_address": ("num_links", ROWS),
        "src_address": ("num_links", COLUMNS),
        "remap_matrix": ("num_links num_wgts", TERMS[:, :terms]),
    }
    write(path, dimensions | {"rank": 2}, GRIDS | variables, attributes)


@pytest.fixture
def tensor(foehn, tmp_path):
    def run(program, *arguments, status=0):
        arguments = program, "--input=W=w.nc", *arguments
        return foehn("tensor", *arguments, cwd=tmp_path, status=status, CFLAGS="-O0").stderr

    return run


def test_weights_are_read_at_every_rank(foehn, tmp_path):
    esmf(tmp_path / "esmf.nc")
    esmf(tmp_path / "no_ending", "NETCDF4", normalization="N/A")
    esmf(tmp_path / "mesh.nc", variables={"src_grid_dims": None})
    esmf(tmp_path / "csm.nc", variables={"S2": ("n_s num_wgts1", TERMS[:, 1:3])}, **CONSERVATIVE)
    scrip(tmp_path / "bilinear.nc", map_method="Bilinear remapping", normalization="none")
    scrip(tmp_path / "conservative.nc", 3, normalization="fracarea  ", **CONSERVATIVE)
    scrip(tmp_path / "bicubic.nc", 4, map_method="Bicubic remapping")
    on_grids = MATRIX.reshape(2, 3, 3, 4)
    cases = [
        ("esmf.nc", MATRIX),
        ("esmf.nc", on_grids),
        ("no_ending", on_grids),
        ("mesh.nc", MATRIX.reshape(2, 3, 12)),
        ("csm.nc", MATRIX[..., None] * [1, 2, 3]),
        ("bilinear.nc", MATRIX),
        ("conservative.nc", on_grids),
        ("conservative.nc", MATRIX[..., None] * [1, 2, 3]),
        ("bicubic.nc", on_grids[..., None] * [1, 2, 3, 4]),
    ]
    program, arguments = "", []
    for n, (name, want) in enumerate(cases):
        program += COPIES[want.ndim].replace("Y", f"Y{n}").replace("W", f"W{n}") + ";"
        arguments += [f"--input=W{n}={name}", f"--output=Y{n}={n}.npy"]
    assert not foehn("tensor", program, *arguments, cwd=tmp_path, CFLAGS="-O0").stderr
    for n, (name, want) in enumerate(cases):
        np.testing.assert_array_equal(np.load(tmp_path / f"{n}.npy"), want, name, strict=True)


def test_a_file_without_sizes_takes_them_from_other_inputs(tensor, tmp_path):
    write(tmp_path / "w.nc", {"n_s": 6}, LINKS, {})
    x = np.arange(12.0)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "b.npy", np.ones(6))
    said = tensor("y(i) = W(i,j) * x(j)", "--input=x=x.npy", "--explain")
    assert "takes the destination grid to end at cell 5" in said
    inputs = "--input=x=x.npy", "--input=b=b.npy"
    assert not tensor("y(i) = W(i,j) * x(j) + b(i)", *inputs, "--output=y=y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), MATRIX @ x + 1)


def test_weights_that_give_no_means_draw_a_warning(tensor, tmp_path):
    scrip(tmp_path / "w.nc", normalization="none", **CONSERVATIVE)
    assert "`W` holds areas" in tensor(COPIES[2], "--explain")
    for covered, count in [(MATRIX.any(1) * 1.0, 0), (MATRIX.sum(1), 1)]:
        fraction = {"frac_b": ("n_b", covered)}
        esmf(tmp_path / "w.nc", variables=fraction, normalization="destarea", **CONSERVATIVE)
        said = tensor(COPIES[2], "--explain")
        assert "less than 1 in 1 of its" in said if count else not said

    np.save(tmp_path / "x.npy", np.full(12, 7.0))
    advice = said.split("as in `")[1].split("`")[0]
    assert not tensor(advice, "--input=x=x.npy", "--output=y=y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), [7, 7, 0, 7, 7, 0])


@pytest.mark.parametrize(
    "variables, said",
    [
        ({"row": ("n_s", ROWS - 1)}, "has 0 at position 0 of `row`, out of the range 1 to 6"),
        ({"col": ("n_s", COLUMNS + 2)}, "has 13 at position 0 of `col`, out of the range 1 to 12"),
        ({"col": ("n_s", COLUMNS + 0.5)}, "has 11.5 at position 0 of `col`"),
        ({"col": ("n_a", np.ones(12, int))}, "has 6 destination cells for 12 source cells"),
        ({"col": None}, "needs a variable `col`"),
        ({"S": ("n_a", np.ones(12))}, "has 6 links, but `S` has the shape [12]"),
        ({"S": ("n_s", np.ma.masked_less(WEIGHTS, 0.3))}, "has no finite weight at position 1"),
        ({"S": None}, "is in a NetCDF file that has neither"),
    ],
)
def test_bad_links_are_refused(tensor, tmp_path, variables, said):
    esmf(tmp_path / "w.nc", variables=variables)
    assert f"w.nc: `W` {said}" in tensor(COPIES[2], "--explain", status=1)


@pytest.mark.parametrize(
    "terms, attributes, rank, said",
    [
        (1, {}, 3, "has rank 3, but these weights need rank 2 or 4"),
        (4, {"map_method": "Bicubic remapping"}, 2, "need rank 3 or 5: each link has 4 weights"),
        (3, CONSERVATIVE | {"remap_order": np.int32(2)}, 2, "each link has 3 weights"),
        (1, {"map_method": "Largest area fraction"}, 2, "which no matrix product does"),
    ],
)
def test_methods_that_are_no_such_product_are_refused(
    tensor, tmp_path, terms, attributes, rank, said
):
    scrip(tmp_path / "w.nc", terms, **attributes)
    assert said in tensor(COPIES[rank], "--explain", status=1)
