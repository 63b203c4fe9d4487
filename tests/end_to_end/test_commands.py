"""The other commands, and the examples in the manual."""

import os
import re
import shutil
from xml.etree import ElementTree

import hosting
import numpy as np
import pytest
from hosting import ROOT, blocks


@pytest.fixture
def shell(foehn, tmp_path):
    """Runs commands in a folder that has the examples."""
    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples/hdiff.cpp", tmp_path / "examples")
    return lambda commands: hosting.shell(foehn, commands, tmp_path)


def test_manual_of_explain(shell, tmp_path):
    assert shell(blocks("explain.md", "sh")[0]).startswith("hdiff needs a halo of 2, 2, 0.")
    drawing = (tmp_path / "hdiff.svg").read_text()
    assert shell("foehn explain examples/hdiff.cpp --svg") == drawing
    cards = ElementTree.fromstring(drawing).findall("{*}text[@class='name']")
    assert {"phi", "lap", "out"} <= {card.text for card in cards}


def test_a_drawing_holds_any_name_as_text(shell, tmp_path):
    (tmp_path / "odd.ir").write_text(re.sub(r"%h\b", '%"<h&>"', blocks("ir.md", "ir")[0]))
    drawing = ElementTree.fromstring(shell("foehn explain odd.ir --svg"))
    assert "<h&>" in [text.text for text in drawing.findall("{*}text")]


def test_manual_of_the_c(shell, tmp_path):
    (tmp_path / "main.c").write_text(blocks("c.md", "c")[0])
    shell(blocks("c.md", "sh")[0])


def test_manual_of_the_ir(shell, tmp_path):
    (tmp_path / "slope.ir").write_text(blocks("ir.md", "ir")[0])
    h = np.arange(36.0).reshape(6, 2, 3) ** 2
    np.savez(tmp_path / "in.npz", h=h, s=np.zeros_like(h))
    shell("foehn run slope.ir --input in.npz -o out.npz --halo 1,0,0 --global k_flat=1")
    want = np.zeros_like(h)
    want[1:-1, :, 1:] = 0.5 * (h[2:] - h[1:-1])[..., 1:]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["s"], want)


def test_manual_of_schedules(shell, tmp_path):
    (tmp_path / "given").write_text(blocks("schedules.md", "schedule")[0])
    plans = shell("foehn opt examples/hdiff.cpp --passes fold,split,schedule --schedule given")
    assert "tile 512, 16" in plans and "stores private %lap" in plans and "rows" not in plans
    assert re.search(r"tried \d+ schedules", shell(blocks("schedules.md", "sh")[0]))
    assert (
        (tmp_path / "hdiff.schedule").read_text().startswith("foehn_schedule 1\n\nstencil @hdiff {")
    )


def test_opt_shows_the_plan_that_is_compiled(foehn):
    source = "bench/kernels/vadv.cpp"
    shown = foehn("opt", source, "--stop-after", "schedule").stdout
    for passes in ["schedule", "fold,split,schedule"]:
        assert foehn("opt", source, "--passes", passes).stdout == shown


def test_the_expected_size_steers_the_tiles(foehn, tmp_path):
    """A tile of whole columns must shrink as they grow, to keep its buffers in the cache."""
    (tmp_path / "sums.cpp").write_text("""stencil sums { storage x, y; var sum; Do {
        vertical_region(k_start, k_start) { sum = x; }
        vertical_region(k_start + 1, k_end) { sum = sum[k - 1] + x; }
        vertical_region(k_end - 1, k_start) { y = y[k + 1] + sum[i + 1] + sum[j + 1]; } } };""")

    def points_of_a_tile(levels):
        size = ["--expected-size", f"300,300,{levels}", "--contiguous", "i"]
        plan = foehn("opt", tmp_path / "sums.cpp", "--stop-after", "schedule", *size).stdout
        i, j = re.search(r"tile (\d+), (\d+)", plan).groups()
        return int(i) * int(j)

    assert points_of_a_tile(40) < points_of_a_tile(10)


@pytest.mark.parametrize(("kept", "dropped"), ["ik", "ki"])
def test_a_dropped_layout_has_no_loops_and_right_results(foehn, tmp_path, kept, dropped):
    arguments = ["examples/hdiff.cpp", "--contiguous", kept]
    foehn("compile", *arguments, "-o", tmp_path)
    c = (tmp_path / "hdiff.c").read_text()
    assert f"_along_{kept}_nest" in c and f"_along_{dropped}_nest" not in c
    assert "bit for bit" in foehn("verify", *arguments).stdout


@pytest.mark.parametrize(
    ("source", "most_lines"),
    [
        ("bench/kernels/hdiff.cpp", 700),
        ("bench/kernels/vadv.cpp", 1000),
        ("cosmo-kernels/kernels/fast_waves_step.cpp", 7000),
    ],
)
def test_the_c_is_short_enough_to_review(foehn, tmp_path, source, most_lines):
    foehn("compile", source, "-o", tmp_path)
    [c] = (file.read_text() for file in tmp_path.glob("*.c"))
    assert c.count("\n") <= most_lines
    assert "(void)" not in c.split("/* ---- ", 1)[1]


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("foehn_schedule 2", 1, "given:1:16"),
        ("foehn_schedule 1\nstencil @hdiff { rows 99 }", 1, "given:2:23"),
        ("\ufefffoehn_schedule 1\r\nstencil @hdiff { store %gone }", 0, "has no field `gone`"),
        ("foehn_schedule 1 stencil @other { }", 0, "has no stencil `other`"),
    ],
)
def test_faults_in_a_schedule(foehn, tmp_path, text, status, words):
    (tmp_path / "given").write_text(text)
    arguments = ["-o", tmp_path / "out", "--schedule", tmp_path / "given"]
    assert words in foehn("compile", "examples/hdiff.cpp", *arguments, status=status).stderr
    assert (tmp_path / "out").exists() == (status == 0)


def test_a_failure_leaves_nothing_behind(foehn, tmp_path):
    out = tmp_path / "out"
    said = foehn("compile", "tests/conformance/rejected/undeclared_name.cpp", "-o", out, status=1)
    assert "undeclared_name.cpp:" in said.stderr
    said = foehn("build", "examples/hdiff.cpp", "-o", out, status=1, CC="no-such-compiler")
    assert "cannot run the C compiler `no-such-compiler`" in said.stderr
    said = foehn("build", "examples/hdiff.cpp", "-o", out, status=1, CFLAGS="--bad-flag")
    assert re.search(r"it said:\n.*--bad-flag", said.stderr)
    assert not out.exists()
    source = shutil.copy(ROOT / "examples/hdiff.cpp", tmp_path / "hdiff.hpp")
    assert "one of the inputs" in foehn("compile", source, "-o", tmp_path, status=1).stderr
    assert list(tmp_path.iterdir()) == [source]


def test_output_is_deterministic_and_an_unchanged_file_is_left_alone(foehn, tmp_path):
    foehn("compile", "bench/kernels/vadv.cpp", "-o", tmp_path)
    os.utime(tmp_path / "vadv.c", (0, 0))
    foehn("compile", ROOT / "bench/kernels/vadv.cpp", "-o", tmp_path)
    assert (tmp_path / "vadv.c").stat().st_mtime == 0


def test_an_extension_in_capitals_picks_the_same_language(foehn, root, tmp_path):
    ir = foehn("opt", root / "examples/bins.rs", "--stop-after", "inline").stdout
    (tmp_path / "BINS.RS").write_text((root / "examples/bins.rs").read_text())
    (tmp_path / "BINS.IR").write_text(ir)
    for name in ["BINS.RS", "BINS.IR"]:
        assert "entry @bin(" in foehn("opt", tmp_path / name, "--stop-after", "inline").stdout
