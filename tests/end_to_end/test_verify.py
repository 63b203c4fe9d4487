"""`foehn verify` fails for wrong code, and for nothing else."""

import pytest
from hosting import script

# Well posed where the diagonal dominates, as it does in a model and does not in random data.
THOMAS = """stencil thomas {
  storage a, b, c, d, x;
  var upper;
  Do {
    vertical_region(k_start, k_start) { upper = c / b; x = d / b; }
    vertical_region(k_start + 1, k_end) {
      const double pivot = b - a * upper[k - 1];
      upper = c / pivot;
      x = (1.375 * d - a * x[k - 1]) / pivot;
    }
    vertical_region(k_end - 1, k_start) x -= upper * x[k + 1];
  }
};"""


def test_a_mismatch_is_told_in_words(foehn):
    said = foehn("verify", "bench/kernels/vadv.cpp", status=1, CFLAGS="-ffast-math -O1").stderr
    assert "error[mismatch]: in `vadv`, `utens_stage[" in said
    assert "the grid has " in said and "the scalars are dtr_stage=" in said and "{" not in said


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_random_data_do_not_fail_a_tridiagonal_solver(foehn, tmp_path, precision):
    (tmp_path / "thomas.cpp").write_text(THOMAS)
    said = foehn("verify", "thomas.cpp", "--fma", "--precision", precision, cwd=tmp_path).stdout
    assert "matches the interpreter closely" in said


@pytest.mark.parametrize(("precision", "wrong"), [("f32", "1.376"), ("f64", "1.37500001")])
def test_a_small_fault_in_that_solver_is_found(foehn, tmp_path, precision, wrong):
    (tmp_path / "thomas.cpp").write_text(THOMAS)
    spoil = f"for it; do case $it in *.c) sed -i 's/1\\.375/{wrong}/g' $it;; esac; done"
    compiler = script(tmp_path / "cc", f'{spoil}\nexec gcc "$@"')
    arguments = ["thomas.cpp", "--fma", "--precision", precision]
    said = foehn("verify", *arguments, cwd=tmp_path, status=1, CC=compiler, CFLAGS="-O0").stderr
    assert "error[mismatch]: in `thomas`, `x[" in said
