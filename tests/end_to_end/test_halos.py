"""Filling halos without MPI, against numpy.pad."""

import itertools

import numpy as np
import pytest
from hosting import HOSTS, STRICT, blocks, call, shell

SOURCE = HOSTS / "edges.rs"
HALO = ((4, 2), (2, 5), (1, 2))
# The type and the axes of each field, and how far it is read along them.
FIELDS = {
    "wide": ("f8", [0, 1, 2], [(3, 2), (1, 4), (1, 1)]),
    "row": ("f4", [1], [(2, 0)]),
    "count": ("i2", [0, 2], [(0, 1), (0, 0)]),
    "on": ("?", [0, 1], [(0, 0), (0, 1)]),
    "present": ("f8", [0, 1, 2], [(0, 0)] * 3),
    "value": ("f8", [0, 1, 2], [(0, 0)] * 3),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("edges")


@pytest.fixture(scope="module")
def edges(foehn, folder):
    return foehn.module(SOURCE, folder, "-O0", CFLAGS="-O1").edges


def size_of(points, halo=HALO):
    return [n + low + high for n, (low, high) in zip(points, halo)]


def noise(size, order="C"):
    rng = np.random.default_rng(2)
    return {
        name: rng.integers(0, 2 if dtype == "?" else 9999, [size[a] for a in axes]).astype(
            dtype, order
        )
        for name, (dtype, axes, _) in FIELDS.items()
    }


def padded(name, array, along, halo=HALO):
    _, axes, reach = FIELDS[name]
    want = array.copy()
    unread = [(halo[a][0] - low, halo[a][1] - high) for a, (low, high) in zip(axes, reach)]
    box = want[tuple(slice(low, n - high) for n, (low, high) in zip(want.shape, unread))]
    for own, (axis, (low, high)) in enumerate(zip(axes, reach)):
        if along[axis] != "keep":
            mode = {"periodic": "wrap", "zero_gradient": "edge"}.get(along[axis], "constant")
            value = {"constant_values": along[axis]} if mode == "constant" else {}
            widths = [(low, high) if a == own else (0, 0) for a in range(box.ndim)]
            inside = box.take(range(low, box.shape[own] - high), own)
            box[...] = np.pad(inside, widths, mode, **value)
    return want


@pytest.mark.parametrize("points", [(9, 7, 3), (2, 3, 1), (1, 1, 2)])
@pytest.mark.parametrize("order", ["C", "F", "backward"])
def test_exactly_the_cells_that_are_read_are_filled(edges, points, order):
    op = edges(size_of(points), HALO)
    kinds = [["keep", "periodic", "zero_gradient", value] for value in [-2.75, 0, 5]]
    for along in itertools.product(*kinds):
        fields = noise(size_of(points), "F" if order == "F" else "C")
        fields = {name: np.flip(it) if order == "backward" else it for name, it in fields.items()}
        want = {name: padded(name, it, along) for name, it in fields.items()}
        op.fill_halos(along, **fields)
        for name, it in fields.items():
            np.testing.assert_array_equal(it, want[name], f"{name} with {along}")


def test_one_boundary_keeps_k_and_a_field_may_be_left_out(edges):
    size = size_of((4, 4, 2))
    fields, start = noise(size), noise(size)
    edges(size, HALO).fill_halos("periodic", fields["wide"], None, count=fields["count"][:, None])
    for name, it in fields.items():
        along = ["periodic", "periodic", "keep"] if name in ["wide", "count"] else ["keep"] * 3
        np.testing.assert_array_equal(it, padded(name, start[name], along))


def test_a_value_is_converted_as_in_a_stencil(edges):
    size = size_of((1, 1, 1))
    op, fields = edges(size, HALO), noise(size)
    for value, number in [(1e300, 32767), (-1.9, -1), (np.nan, 0)]:
        op.fill_halos(value, **fields)
        assert fields["count"][5, 1] == number and fields["on"][4, 3]
    assert np.isnan(fields["row"][0])


@pytest.mark.parametrize(
    ("boundary", "change", "error", "words"),
    [
        ("cyclic", lambda it: it, ValueError, "a boundary is a number or one of"),
        (["keep"] * 4, lambda it: it, ValueError, "a boundary for each of i and j"),
        (1, lambda it: it[:, :6], ValueError, "`on` is too small along j"),
        (1, lambda it: it.astype("i1"), TypeError, "`on` must hold bool"),
        (1, lambda it: np.broadcast_to(it, it.shape), ValueError, "`on` .* is read-only"),
    ],
)
def test_after_a_refusal_nothing_is_written(edges, boundary, change, error, words):
    size = size_of((4, 4, 2))
    fields = noise(size)
    with pytest.raises(error, match=words):
        edges(size, HALO).fill_halos(boundary, **fields | {"on": change(fields["on"])})
    np.testing.assert_array_equal(fields["wide"], noise(size)["wide"])


def test_c_and_fortran(foehn, tmp_path):
    foehn("compile", SOURCE, "-o", tmp_path, "-O0", "--emit", "fortran")
    assert not any("fill" in it.read_text() for it in tmp_path.iterdir())
    foehn("compile", SOURCE, "-o", tmp_path, "-O0", "--emit", "fortran", "--fill-halos")
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    call("gcc", "-std=c99", *STRICT, *checks, "-c", "edges.c", cwd=tmp_path)
    call("clang++", *STRICT, "-fsyntax-only", "-xc++", "edges.c", cwd=tmp_path)
    call("gcc", *checks, "-I.", HOSTS / "edges.c", "edges.o", "-lm", "-o", "c", cwd=tmp_path)
    call("./c", cwd=tmp_path)
    fortran = ["gfortran", "-std=f2008", "-fcheck=all"]
    call(*fortran, *STRICT, "-c", "edges_mod.f90", cwd=tmp_path)
    call(*fortran, *checks, HOSTS / "edges.f90", "edges_mod.o", "edges.o", "-o", "f", cwd=tmp_path)
    assert call("./f", cwd=tmp_path) == "passed\n"


@pytest.mark.parametrize("engine", ["c", "interp"])
def test_the_command_line(foehn, tmp_path, engine):
    halo = ((4, 4), (4, 4), (1, 1))
    start = noise(size_of((2, 3, 2), halo))
    np.savez(tmp_path / "in.npz", **start)
    run = ["run", SOURCE, "--input", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "-O0"]
    run += ["--halo", "4,4,1", "--engine", engine]
    foehn(*run, "--boundary", "row=-3", "--boundary", "zero-gradient,periodic,2", CFLAGS="-O0")
    end = np.load(tmp_path / "out.npz")
    for name in ["wide", "row", "count", "on"]:
        along = [-3] * 3 if name == "row" else ["zero_gradient", "periodic", 2]
        np.testing.assert_array_equal(end[name], padded(name, start[name], along, halo))
    assert "no field `rho`" in foehn(*run, "--boundary", "rho=0", status=1).stderr
    assert "`cyclic` is not" in foehn(*run, "--boundary", "cyclic", status=2).stderr


def test_the_manual(foehn, tmp_path):
    for language in ["cpp", "python", "c", "fortran"]:
        [text] = blocks("halos.md", language)
        (tmp_path / text.split()[1]).write_text(text)
    shell(foehn, "".join(blocks("halos.md", "sh")), tmp_path, CFLAGS="-O0")
    assert np.load(tmp_path / "end.npz")["q"][1:4].ravel().tolist() == [9, 4, 1]
    assert np.load(tmp_path / "inflow.npz")["q"][1:4].ravel().tolist() == [-1, -1, 9]
