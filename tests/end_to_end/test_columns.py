"""Active columns get the bits of a run on all columns, and the others keep theirs."""

import sys

import numpy as np
import pytest
from hosting import STRICT, blocks, call, shell

SOURCE = """
globals { double rate = 0.5; };
stencil soil {
  storage heat, rain, runoff;
  storage_ij total;
  storage_j latitude;
  var flux;
  Do {
    vertical_region(k_start, k_end) {
      flux = rain[i + 1] - rain[j - 1];
      heat += rate * (flux[i - 1] + flux[j + 1]) * latitude;
    }
    vertical_region(k_end - 1, k_start) heat -= 0.25 * heat[k + 1];
    vertical_region(k_start, k_end) total += heat;
    iteration_space(i_start + 3, i_end - 9, j_start + 1, j_end - 2, k_start + 1, k_end) runoff = heat;
  }
};
"""


@pytest.fixture(scope="module")
def soil(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns")
    (folder / "soil.cpp").write_text(SOURCE)
    flags = " ".join(["-O1", "-DFOEHN_CACHE_BYTES=4096", *STRICT])
    return foehn.module(folder / "soil.cpp", folder, "--columns", CFLAGS=flags).soil


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("size", [(61, 13, 5), (9, 7, 1)])
def test_only_active_columns_change(soil, order, size):
    rng, op = np.random.default_rng(0), soil(size)
    op.set_rate(0.125)
    start = [rng.random(shape) for shape in [size, size, size, size[:2], size[1]]]

    def run(mask):
        op.use_columns(mask)
        fields = [it.copy(order) for it in start]
        op.run(*fields)
        return fields

    for density in [0, 0.05, 0.3, 0.9, 1]:
        mask = rng.random(size[:2]) < density
        for found, dense, before in list(zip(run(mask), run(None), start))[:4]:
            assert (dense != before).any() or before is start[1] or size[2] == 1
            np.testing.assert_array_equal(found.T, np.where(mask.T, dense.T, before.T))


def test_a_bad_mask_is_refused(soil):
    op = soil((10, 10, 2))
    with pytest.raises(ValueError, match="has 9 points along j, but the domain has 10"):
        op.use_columns(np.ones((10, 9), bool))
    with pytest.raises(TypeError, match="must hold bool"):
        op.use_columns(np.ones((10, 10)))


@pytest.mark.parametrize(
    "body, said",
    [
        ("vertical_region(k_start, k_end) { a = 1; b = a[i + 1]; }", "`a` is written, and used in"),
        ("vertical_region(k_start, k_end) row += a;", "several columns write each cell of `row`"),
        ("steps += 1; vertical_region(k_start, k_end) a = b;", "it assigns a global"),
        (
            "vertical_region(k_start + 1, k_end) { a = t[i + 1, k - 1]; t = b; }",
            "a temporary carries values",
        ),
    ],
)
def test_coupled_columns_are_refused(foehn, tmp_path, body, said):
    source = f"stencil s {{ storage a, b; storage_j row; var t; Do {{ {body} }} }};"
    (tmp_path / "s.cpp").write_text("globals { int steps = 0; };\n" + source)
    done = foehn("compile", "s.cpp", "--columns", "-o", "out", cwd=tmp_path, status=1)
    assert said in done.stderr and "s.cpp:2:" in done.stderr


def test_the_manual(foehn, tmp_path):
    (tmp_path / "drain.cpp").write_text(blocks("columns.md", "cpp")[0])
    shell(foehn, blocks("columns.md", "sh")[0], tmp_path, CFLAGS="-O0")
    call(sys.executable, "-c", blocks("columns.md", "python")[0], cwd=tmp_path)
