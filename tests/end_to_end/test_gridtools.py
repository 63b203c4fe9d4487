"""The C++ wrapper, against GridTools itself."""

import pytest
from hosting import HOSTS, ROOT, STRICT, call


@pytest.fixture(scope="module")
def folder(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gridtools")
    for source in ["examples/hdiff.cpp", "bench/kernels/vadv.cpp", HOSTS / "mixed.cpp"]:
        foehn("compile", ROOT / source, "-o", folder)
    call("gcc", "-c", "hdiff.c", "vadv.c", "mixed.c", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def cxx(gridtools_include):
    return ["g++", "-std=c++17", *STRICT, "-I.", "-isystem", gridtools_include]


def test_results_equal_those_of_the_embedded_dsl(folder, cxx):
    call(*cxx, HOSTS / "gridtools.cpp", "hdiff.o", "vadv.o", "mixed.o", "-o", "host", cwd=folder)
    assert call("./host", cwd=folder) == "passed\n"


def test_wrong_types_do_not_compile(folder, cxx):
    (folder / "wrong.cpp").write_text("""
        #include <gridtools/sid/rename_dimensions.hpp>
        #include "hdiff.hpp"
        float single[9][9][1];
        double plain[9][9][1];
        const double constant[9][9][1] = {};
        void first(foehn_generated::hdiff& op) { op.run(single, plain, constant); }
        void second(foehn_generated::hdiff& op) { op.run(plain, 0.5, plain); }
        struct level {};
        auto named = gridtools::sid::rename_dimensions<gridtools::integral_constant<int, 2>, level>(plain);
        void third(foehn_generated::hdiff& op) { op.run(plain, named, plain); }
    """)
    said = call(*cxx, "-fsyntax-only", "wrong.cpp", cwd=folder, succeeds=False)
    assert [line.split("error: ")[1] for line in said.splitlines() if "error: " in line] == [
        "static assertion failed: field `phi` must be a SID over double in memory",
        "static assertion failed: field `out` is written, so it cannot be const",
        "static assertion failed: field `coeff` must be a SID over double in memory",
        "static assertion failed: field `coeff` has named dimensions; rename them to 0, 1 and 2",
    ]
