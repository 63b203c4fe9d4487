"""The CF conventions in `foehn run`, against netCDF4's reading of the same files."""

import netCDF4
import numpy as np
import pytest

FILL = netCDF4.default_fillvals
f4, i1, i2 = np.float32, np.int8, np.int16


@pytest.fixture
def run(foehn, tmp_path):
    """Runs `t = t + step` on in.nc, and opens the output or returns the refusal."""

    def run(element="f64", step=0, status=0):
        (tmp_path / "s.rs").write_text(
            f"stencil! {{ fn s(t: &mut Field<{element}>) {{ for k in .. {{ t += {step} as {element}; }} }} }}"
        )
        options = ["--input", "in.nc", "-o", "out.nc", "--halo", "0,0,0", "--engine", "interp"]
        said = foehn("run", "s.rs", *options, cwd=tmp_path, status=status).stderr
        return said if status else netCDF4.Dataset(tmp_path / "out.nc")

    return run


def add(file, name, kind, dimensions, values=None, **attributes):
    """Stores values as they are. `dimensions` gives the length of each."""
    for dimension, length in dimensions.items():
        if dimension not in file.dimensions:
            file.createDimension(dimension, length)
    fill = attributes.pop("_FillValue", None)
    variable = file.createVariable(name, kind, tuple(dimensions), fill_value=fill)
    variable.set_auto_maskandscale(False)
    variable.setncatts(attributes)
    shape = tuple(dimensions.values())
    values = np.arange(1, 1 + np.prod(shape)) if values is None else values
    variable[...] = np.array(values, kind).reshape(shape)


def row(folder, kind, values, **attributes):
    with netCDF4.Dataset(folder / "in.nc", "w") as file:
        add(file, "t", kind, {"z": 1, "y": 1, "x": len(values)}, values, **attributes)


def read(file):
    return file["t"][:].ravel().tolist()


# The type, the values, the attributes, and how many of the values are missing.
ENCODINGS = [
    ("f4", [1, FILL["f4"]], {}, 1),
    ("f8", [1, FILL["f8"]], {}, 1),
    ("f4", [1, -9, FILL["f4"]], {"_FillValue": -9}, 1),
    ("f4", [1, -9, -8, FILL["f4"]], {"missing_value": f4([-9, -8])}, 3),
    ("f4", [-1, 0, 0.1, 0.2], {"valid_range": f4([0, 0.1])}, 2),
    ("f8", [-1, 0, 9], {"valid_min": 0.0}, 1),
    ("f8", [-1, 0, 9], {"valid_max": 0.0}, 1),
    ("i2", [12345, -32767, 77], {"scale_factor": f4(0.01), "add_offset": f4(273.15)}, 1),
    ("i2", [12345, -32767, 77], {"scale_factor": 0.01, "add_offset": 273.15}, 1),
    ("i4", [123456789, 3], {"scale_factor": f4(0.01)}, 0),
    ("f4", [0.1, 7], {"scale_factor": 0.3}, 0),
    ("i2", [-1, 0, 100, 101], {"scale_factor": 0.5, "valid_range": i2([0, 100])}, 2),
    ("u2", [65535, 65534], {"add_offset": 1.5}, 1),
    ("i1", [-2, -1, 3], {"scale_factor": f4(0.1), "_Unsigned": "true", "_FillValue": -1}, 1),
    (
        "i2",
        [-32767, -32000, -2, 0],
        {"scale_factor": 2.0, "_Unsigned": "True", "valid_range": i2([1, -3])},
        3,
    ),
]


@pytest.mark.parametrize(("kind", "values", "attributes", "missing"), ENCODINGS)
def test_floats_are_what_the_library_reads(run, tmp_path, kind, values, attributes, missing):
    row(tmp_path, kind, values, **attributes)
    with netCDF4.Dataset(tmp_path / "in.nc") as given, run() as made:
        assert read(made) == read(given) and read(made).count(None) == missing
        assert made["t"].ncattrs() == ["_FillValue"] * (missing > 0)


@pytest.mark.parametrize(
    ("kind", "values", "attributes", "want"),
    [
        ("i1", [-1, -127], {"scale_factor": 2.0, "_Unsigned": "TRUE"}, [510, 258]),
        ("u1", [255, 3], {"scale_factor": 2.0, "_Unsigned": "false"}, [-2, 6]),
        ("i1", [-127], {"scale_factor": 2.0}, [-254]),
        ("f4", [1e20, 1], {"missing_value": 1e20}, [None, 1]),
        ("i2", [0, 500], {"add_offset": f4(200), "valid_range": f4([150, 400])}, [200, None]),
    ],
)
def test_encodings_on_which_readers_differ(run, tmp_path, kind, values, attributes, want):
    row(tmp_path, kind, values, **attributes)
    assert read(run()) == want


@pytest.mark.parametrize(
    ("kind", "values", "attributes", "want"),
    [
        ("i4", [1, -9], {"_FillValue": -9}, [1, None]),
        ("i2", [1, -32767], {}, [1, None]),
        ("i8", [1, FILL["i8"]], {}, [1, None]),
        ("u8", [1, FILL["u8"]], {}, [1, None]),
        ("i2", [1, -9, -8], {"_FillValue": -9, "missing_value": i2(-8)}, [1, None, None]),
        ("i2", [1, 50], {"valid_range": i2([0, 9])}, [1, None]),
        ("i1", [-2, -1], {"_Unsigned": "true", "_FillValue": -1}, [254, None]),
        ("i2", [2, 20], {"scale_factor": i2(10), "_FillValue": 20}, [20, None]),
    ],
)
def test_integers_stay_missing(run, tmp_path, kind, values, attributes, want):
    row(tmp_path, kind, values, **attributes)
    assert read(run("i32")) == want


def test_attributes_of_an_integer_field_take_its_type(run, tmp_path):
    attributes = {"flag_values": i1([1, 2]), "actual_range": i1([7, 7]), "_FillValue": -9}
    row(tmp_path, "i1", [1, 2, -9], **attributes)
    made = run("i32")["t"]
    assert [made.getncattr(name).tolist() for name in attributes] == [[1, 2], [1, 2], -9]
    assert {made.getncattr(name).dtype.name for name in attributes} == {"int32"}


@pytest.mark.parametrize(
    ("element", "kind", "values", "attributes", "words"),
    [
        ("f64", "i2", [1], {"scale_factor": "a tenth"}, "`scale_factor` that is not one number"),
        ("f64", "f4", [1], {"valid_range": f4(1)}, "`valid_range` that is not two numbers"),
        ("f64", "S1", [b"a"], {}, "holds text, but the field holds f64"),
        ("i32", "i2", [1], {"scale_factor": 0.5}, "holds floats, but the field holds i32"),
        ("i32", "u4", [2**31], {}, "holds 2147483648, which is too large for i32"),
    ],
)
def test_what_has_no_meaning_is_refused(run, tmp_path, element, kind, values, attributes, words):
    row(tmp_path, kind, values, **attributes)
    assert words in run(element, status=1)


MARKS = [
    [{"axis": "x"}, {"axis": "Y "}, {"axis": "Z"}],
    [{"units": "degrees_east"}, {"units": "degree_N"}, {"units": "hPa"}],
    [{"units": "degreesE"}, {"standard_name": "grid_latitude"}, {"positive": "Down"}],
    [
        {"standard_name": "projection_x_coordinate"},
        {"standard_name": "latitude"},
        {"standard_name": "ocean_s_coordinate_g2"},
    ],
]


@pytest.mark.parametrize("marks", MARKS)
@pytest.mark.parametrize("is_auxiliary", [False, True])
def test_axes_are_known_by_their_attributes(foehn, tmp_path, marks, is_auxiliary):
    lengths = {"a": 2, "b": 3, "c": 4}
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        for (name, length), mark in zip(lengths.items(), marks):
            add(file, name + "_at" * is_auxiliary, "f8", {name: length}, **mark)
        on = {"b": 3, "height": 1, "c": 4, "a": 2}
        add(file, "t", "f8", on, coordinates="a_at b_at c_at")
    (tmp_path / "s.cpp").write_text("stencil s { storage t; Do {} };")
    options = ["--input", "in.nc", "-o", "out.npz", "--halo", "0,0,0", "--engine", "interp"]
    foehn("run", "s.cpp", *options, cwd=tmp_path)
    want = np.arange(1, 25).reshape(3, 4, 2).transpose(2, 0, 1)
    assert np.array_equal(np.load(tmp_path / "out.npz")["t"], want)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_the_output_has_what_its_attributes_name_and_nothing_stale(run, tmp_path, kind):
    z, y, x = {"z": 2}, {"y": 3}, {"x": 4}
    with netCDF4.Dataset(tmp_path / "in.nc", "w", format=kind) as file:
        file.setncatts({"external_variables": "volume", "institution": b"Z\xfcrich"})
        add(file, "z", "f8", z, formula_terms="sigma: z ps: ps", bounds="z_bounds")
        add(file, "z_bounds", "f8", z | {"side": 2})
        add(file, "side", "i4", {"side": 2})
        add(file, "ps", "i2", y | x, scale_factor=f4(0.5), _FillValue=3, bounds="gone")
        add(file, "lat", "f4", y | x, valid_range=f4([0, 5]))
        add(file, "area", "f8", y | x)
        add(file, "pole", "S1", {}, [b"p"], grid_mapping_name="rotated_latitude_longitude")
        add(file, "label", "S1", y | {"letters": 1}, [b"a", b"b", b"c"])
        add(file, "quality", "i1", z | y | x)
        add(file, "unrelated", "f4", x, units=b"\xb0C")
        references = {
            "coordinates": "lat gone label",
            "grid_mapping": "pole: lat gone: x y",
            "cell_measures": "area: area volume: volume",
            "ancillary_variables": "quality",
        }
        stale = {"actual_range": f4([1, 24]), "valid_max": f4(23), "least_significant_digit": 9}
        add(file, "t", "f4", z | y | x, **references, **stale, valid_time="noon")
    with netCDF4.Dataset(tmp_path / "in.nc") as given, run(step=100) as made:
        companions = ["z", "z_bounds", "side", "ps", "lat", "area", "pole", "label"]
        assert list(made.variables) == [*companions, "t"]
        for name in companions:
            assert made[name].dtype == given[name].dtype
            assert made[name][...].tolist() == given[name][...].tolist()
        assert made["z"].__dict__ == given["z"].__dict__ and "bounds" not in made["ps"].ncattrs()
        attributes = made["t"].__dict__
        assert attributes.pop("actual_range").tolist() == [101, 123]
        assert np.isnan(attributes.pop("_FillValue"))
        assert attributes == {
            "coordinates": "lat label",
            "grid_mapping": "pole: lat",
            "cell_measures": "area: area volume: volume",
            "valid_time": "noon",
        }


def test_strings_become_characters(run, tmp_path):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        add(file, "t", "f8", {"z": 1, "y": 1, "x": 2}, coordinates="station")
        file.createVariable("station", str, ("x",))[:] = np.array(["Zürich", "Chur"], object)
        file["t"].setncattr_string("comment", b"\xb0C")
    assert run()["station"][:].tolist() == ["Zürich", "Chur"]
