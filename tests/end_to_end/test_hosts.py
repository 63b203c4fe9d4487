"""The manual's example for each host, and build systems."""

import os
import time

import gridtools_cpp
import numpy as np
import pytest
from hosting import call, diffused, follow


def assert_diffused(path):
    i, j, k = np.indices((30, 20, 4))
    phi = (i * i + 5 * j + 3 * k) % 17 / 7.0
    assert path.read_bytes() == diffused(phi, 0.025, np.zeros_like(phi)).T.tobytes()


@pytest.mark.parametrize(
    ("page", "example"),
    [("gridtools.md", "main.cpp"), ("fortran.md", "main.f90"), ("python.md", "main.py")],
)
def test_a_page_of_the_manual(foehn, tmp_path, page, example):
    follow(page, foehn, tmp_path, f"hosts/{example}")
    assert_diffused((tmp_path / page).with_suffix(".bin"))


def test_one_cmake_project_serves_three_languages(foehn, tmp_path):
    cmake_dir = gridtools_cpp.get_cmake_dir()
    follow("cmake.md", foehn, tmp_path, "hosts/CMakeLists.txt", GridTools_DIR=cmake_dir)
    for host in ["c", "gridtools", "fortran"]:
        assert_diffused(tmp_path / f"{host}.bin")


def edit(path, text):
    time.sleep(0.05)
    path.write_text(text)


@pytest.fixture
def project(tmp_path):
    """Prints a value that a header gives to a stencil."""
    folder = tmp_path / "a model"
    (folder / "my headers").mkdir(parents=True)
    (folder / "my headers/value.h").write_text("#define VALUE 1\n")
    (folder / "fill.cpp").write_text(
        '#include "value.h"\n'
        "stencil fill { storage a; Do { vertical_region(k_start, k_end) { a = VALUE * SCALE; } } };"
    )
    (folder / "main.c").write_text("""
        #include <stdio.h>
        #include "fill.h"
        int main(void) {
          float a = 0;
          const foehn_domain domain = {.size = {1, 1, 1}};
          const foehn_field field = {&a, FOEHN_F32, {1, 1, 1}, {1, 1, 1}};
          fill_run(fill_create(&domain), &field);
          printf("%g", a);
        }""")
    return folder


def check_rebuilds(project, build, program):
    """`build` says whether foehn ran."""
    assert build() and call(program, cwd=project) == "10"
    assert not build()
    edit(project / "my headers/value.h", "#define VALUE 2\n")
    assert build() and call(program, cwd=project) == "20"
    edit(project / "my headers/value.h", "#define VALUE 2 // the same output\n")
    assert build()
    assert not build()
    edit(
        project / "fill.cpp",
        (project / "fill.cpp").read_text().replace("include", "define VALUE 3 //"),
    )
    os.remove(project / "my headers/value.h")
    assert build() and call(program, cwd=project) == "30"


def test_cmake_follows_headers(foehn, project):
    foehn("cmake", "-o", project)
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(model C)
        include(Foehn.cmake)
        foehn_add_library(fill SHARED SOURCES fill.cpp EMIT c mpi INCLUDE_DIRS "my headers"
                          DEFINES SCALE=10 OPTIONS --precision f32 -O0)
        add_executable(main main.c)
        target_link_libraries(main fill)""")
    call("cmake", "-B", "build", f"-DFOEHN_EXECUTABLE={foehn.binary}", cwd=project)

    def build():
        return "Compiling the stencils" in call("cmake", "--build", "build", cwd=project)

    check_rebuilds(project, build, "build/main")


def test_make_follows_headers(foehn, project):
    (project / "Makefile").write_text(
        "main: main.c out/fill.c\n\tcc -Iout $^ -lm -o $@\n"
        f"out/fill.c: fill.cpp\n\t{foehn.binary} compile $< -o out --depfile out/fill.d"
        " -I'my headers' -DSCALE=10 --precision f32 -O0\n"
        "-include out/fill.d\n"
    )
    check_rebuilds(project, lambda: "--depfile" in call("make", cwd=project), "./main")


def test_a_depfile_replaces_no_other_file(foehn, project):
    for depfile, fault in [("fill.cpp", "one of the inputs"), ("out/fill.c", "one of the outputs")]:
        arguments = ["fill.cpp", "-o", "out", "-Imy headers", "-DSCALE=1", "--depfile", depfile]
        assert fault in foehn("compile", *arguments, cwd=project, status=1).stderr
    assert not (project / "out").exists()


def test_bash_completes_commands_and_values(foehn, tmp_path):
    (tmp_path / "foehn.bash").write_text(foehn("completions", "bash").stdout)

    def complete(*words):
        script = f"""source foehn.bash; COMP_WORDS=(foehn {" ".join(words)}); COMP_CWORD={len(words)}
            _foehn foehn {words[-1]} {("foehn", *words)[-2]}; echo "${{COMPREPLY[@]}}" """
        return call("bash", "-c", script, cwd=tmp_path).split()

    assert complete("compi") == ["compile"]
    assert complete("compile", "--emit", "f") == ["fortran"]
