"""The MPI runner, against Open MPI. The fuzz crate holds it to one rank on random stencils."""

import re

import numpy as np
import pytest
from hosting import HOSTS, ROOT, STRICT, at, call, follow

OPEN_MPI = dict(
    line.split("=")
    for line in (ROOT / "tests/open_mpi.env").read_text().splitlines()
    if "=" in line
)


def mpirun(ranks, *command, cwd):
    return call("mpirun", "--timeout", 200, "-n", ranks, *command, cwd=cwd, **OPEN_MPI)


def transported(is_periodic, points=(53, 109, 3), steps=20, dt=0.1):
    """The checksum of examples/mpi/main.c, from NumPy on the whole grid."""
    x, y, k = np.indices((points[0] + 4, points[1] + 4, points[2]))
    inside = np.s_[2:-2, 2:-2]

    def pattern(x, seed, k):
        return ((x * x + seed * y + 3 * k) % 17 - 8) / 7.0

    def with_halo(field):
        return np.pad(field[inside], [(2, 2), (2, 2), (0, 0)], "wrap") if is_periodic else field

    def laplacian(f):
        return at(f, 1, 0) + at(f, -1, 0) + at(f, 0, 1) + at(f, 0, -1) - 4 * f

    phi, following = pattern(x, 5, k), pattern(x, 5, k)
    u, v = with_halo(pattern(x, 2, k)), with_halo(pattern(0, 3, 0))
    for _ in range(steps):
        phi = with_halo(phi)
        following[inside] = (phi - 0.1 * dt * laplacian(laplacian(phi)))[inside]
        f = with_halo(following)
        flx, fly = u * np.where(u > 0, f, at(f, 1, 0)), v * np.where(v > 0, f, at(f, 0, 1))
        phi[inside] = (f - dt * (flx - at(flx, -1, 0) + fly - at(fly, 0, -1)))[inside]
        phi[3:5, 2:-2] += dt
    bits = phi[inside].T.ravel().view(np.uint64)
    return f"checksum {(bits * (2 * np.arange(bits.size, dtype=np.uint64) + 1)).sum():016x}"


@pytest.fixture(scope="module")
def transport(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("transport")
    assert transported(True) in follow("mpi.md", foehn, folder, "mpi/main.c", **OPEN_MPI)
    return folder


@pytest.mark.parametrize("edges", ["periodic", "fixed"])
@pytest.mark.parametrize("ranks", [1, 2, 4, 6])
def test_a_time_loop_gives_the_bits_of_numpy(transport, ranks, edges):
    said = mpirun(ranks, "./transport", edges, cwd=transport)
    assert transported(edges == "periodic") in said


@pytest.fixture(scope="module")
def hdiff(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    foehn("compile", "examples/hdiff.cpp", "-o", folder, "--emit", "gridtools,fortran,mpi")
    call("mpicc", "-std=c99", "-pedantic", *STRICT, "-c", "hdiff.c", "hdiff_mpi.c", cwd=folder)
    return folder


def test_from_cpp_with_exact_halos_and_failures_on_one_rank(hdiff, gridtools_include):
    cxx = ["mpicxx", "-std=c++17", *STRICT, "-DOMPI_SKIP_MPICXX", "-isystem", gridtools_include]
    call(*cxx, "-fsyntax-only", "-xc++", "hdiff_mpi.c", cwd=hdiff)
    call(*cxx, "-I.", HOSTS / "ranks.cpp", "hdiff.o", "hdiff_mpi.o", "-o", "cpp", cwd=hdiff)
    assert "passed" in mpirun(4, "./cpp", cwd=hdiff)


def test_from_fortran(hdiff):
    modules = ["hdiff_mod.f90", "hdiff_mpi_mod.f90"]
    call("mpifort", "-std=f2008", *STRICT, "-c", *modules, cwd=hdiff)
    objects = ["hdiff.o", "hdiff_mpi.o", "hdiff_mod.o", "hdiff_mpi_mod.o"]
    call("mpifort", HOSTS / "ranks.f90", *objects, "-o", "fortran", cwd=hdiff)
    assert "passed" in mpirun(2, "./fortran", cwd=hdiff)


def compile_body(foehn, folder, body, status=0):
    (folder / "s.cpp").write_text(
        "globals { bool on; };\n"
        f"stencil s {{ storage a, b, c; storage_j row; var t; Do {{\n{body}\n}} }};"
    )
    return foehn("compile", "s.cpp", "-o", "out", "--emit", "mpi", cwd=folder, status=status)


ALL = "vertical_region(k_start, k_end)"
UPPER = "vertical_region(k_start + 1, k_end)"


@pytest.mark.parametrize(
    ("body", "halos", "overlaps", "margin"),
    [
        (f"{ALL} {{ c = a + b[k + 1]; }}", [], False, None),
        (f"{ALL} {{ c = a[i + 1] + a[j - 2] + b; }}", ["a: i+1, j-2"], True, None),
        (
            f"{ALL} {{ t = a[i + 1] * row[j + 1]; c = t[j - 1] + t; }}",
            ["a: i+1, j-1, corner i+1 j-1", "row: j+1"],
            True,
            None,
        ),
        # Nothing depends on `t`, and `b` is computed wherever it is read.
        (f"{ALL} {{ t = c[i + 3]; b = a; c = b[i - 1]; }}", ["a: i-1"], False, None),
        (f"{ALL} {{ if (on) b = a; c = b[i - 1]; }}", ["a: i-1", "b: i-1"], False, None),
        (f"{ALL} {{ a = a[j + 1]; }}", ["a: j+1"], False, None),
        (f"{UPPER} {{ c = c[k - 1] + a[i + 1]; }}", ["a: i+1"], True, None),
        (
            f"{ALL} {{ b = a; }} if (on) {{ {ALL} {{ c = b[i + 1]; }} }}",
            ["a: i+1", "b: i+1"],
            False,
            "i 0 to 1, j 0 to 0",
        ),
        (
            f"iteration_space(i_start, i_start + 1) {{ t = a; }} {ALL} {{ c = t[j - 1]; }}",
            ["a: j-1"],
            False,
            "i 0 to 0, j -1 to 0",
        ),
    ],
)
def test_the_header_lists_what_is_exchanged(foehn, tmp_path, body, halos, overlaps, margin):
    compile_body(foehn, tmp_path, body)
    header = (tmp_path / "out/s_mpi.h").read_text()
    assert re.findall(r"^     (\w+: .*)", header, re.MULTILINE) == halos
    assert ("while the interior runs" in header) == overlaps
    assert re.findall(r"both compute: (.*)\.", header) == ([margin] if margin else [])


def test_a_write_without_i_is_refused(foehn, tmp_path):
    said = compile_body(foehn, tmp_path, f"{ALL} {{\n  row += a;\n}}", status=1).stderr
    assert "s.cpp:4:3" in said and "`row` has no i axis" in said
    assert not (tmp_path / "out").exists()


def test_a_recurrence_across_columns_is_refused(foehn, tmp_path):
    """gtclang's language reads a private copy here, which one exchange serves. The IR need not."""
    compile_body(foehn, tmp_path, f"{UPPER} {{ t = a[i + 1, k - 1] + b[j + 1]; a = t; }}")
    text = foehn("opt", "s.cpp", "--passes", "inline", cwd=tmp_path).stdout
    (tmp_path / "live.ir").write_text(text.replace(" feedback private", ""))
    said = foehn("compile", "live.ir", "-o", "out", "--emit", "mpi", cwd=tmp_path, status=1).stderr
    line = next(n for n, it in enumerate(text.splitlines(), 1) if "read %a" in it)
    assert f"live.ir:{line}:" in said and "`a` feeds back into itself" in said
