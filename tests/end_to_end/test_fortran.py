"""The Fortran module, against gfortran."""

import pytest
from hosting import HOSTS, STRICT, call

FORTRAN = ["gfortran", "-std=f2008", "-fcheck=all"]


@pytest.fixture(scope="module")
def folder(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fortran")
    for stem in ["mixed", "names"]:
        foehn("compile", HOSTS / f"{stem}.cpp", "-o", folder, "--emit", "fortran", "-O0")
        call("gcc", "-c", f"{stem}.c", cwd=folder)
        call(*FORTRAN, *STRICT, "-O2", "-c", f"{stem}_mod.f90", cwd=folder)
    objects = sorted(folder.glob("*.o"))
    call(*FORTRAN, "-ffp-contract=off", HOSTS / "arrays.f90", *objects, "-o", "host", cwd=folder)
    return folder


def test_sections_failures_and_names(folder):
    # -fcheck=all would report an array that was copied for a call.
    assert call("./host", cwd=folder) == "passed\n"


def test_without_stat_a_failure_stops_the_program(folder):
    said = call("./host", "stop", cwd=folder, succeeds=False)
    assert "foehn: field `row` is too small along j" in said and "passed" not in said


def test_every_element_type_and_rank_compiles(foehn, tmp_path):
    (tmp_path / "2 types.rs").write_text("""
        foehn::stencil! {
            pub fn total(a: &Field<f32>, b: &Field<i16, IK>, c: &Field<i32, K>, d: &Field<i64, I>,
                         on: &Field<bool>, n: i64) -> f32 {
                let mut sum: Sum<f32>;
                for k in k_start..=k_end {
                    if on { sum += a + (b as i64 + c as i64 + d + n) as f32; }
                }
                sum
            }
        }""")
    foehn("compile", tmp_path / "2 types.rs", "-o", tmp_path, "--emit", "fortran")
    call(*FORTRAN, *STRICT, "-c", "2 types_mod.f90", cwd=tmp_path)
    assert (tmp_path / "u2_types_mod.mod").exists()
