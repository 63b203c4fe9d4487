"""Every kernel of cosmo-kernels against the interpreter, and the model that is made of them."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

WARNINGS = "-Wall -Wextra -Werror"


def verify_every_kernel(foehn, root, **environment):
    crate = root / "cosmo-kernels"
    groups = sorted(crate.glob("groups/*.cpp"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(pool.map(lambda group: foehn("verify", group, **environment), groups))
    assert [run.stderr for run in runs] == [""] * len(groups)
    verified = re.findall(r"(\w+): matches .* bit for bit", "".join(run.stdout for run in runs))
    assert sorted(verified) == sorted(kernel.stem for kernel in crate.glob("kernels/*.cpp"))
    assert len(verified) >= 37


def test_gcc_builds_every_kernel_without_warnings_to_match_the_interpreter(foehn, root):
    verify_every_kernel(foehn, root, CC="gcc", CFLAGS=WARNINGS, OMP_WAIT_POLICY="passive")


def test_clang_builds_every_kernel_without_warnings_and_the_sanitizers_find_nothing(foehn, root):
    ask = ["clang", f"-print-file-name=libclang_rt.asan-{os.uname().machine}.so"]
    runtime = subprocess.run(ask, capture_output=True, text=True, check=True).stdout.strip()
    assert os.path.exists(runtime), "clang has no sanitizers; run tools/setup"
    sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover=all -shared-libasan"
    verify_every_kernel(
        foehn,
        root,
        CC="env -u LD_PRELOAD clang",
        CFLAGS=f"-O0 {WARNINGS} {sanitizers}",
        LD_PRELOAD=runtime,
        ASAN_OPTIONS="detect_leaks=0",
        OMP_WAIT_POLICY="passive",
    )


@pytest.fixture
def model(foehn, tmp_path):
    """Runs the example that `cargo test` has built. Gives its two figures and its frames."""
    binary = os.path.join(os.path.dirname(foehn.binary), "examples", "dry_model")

    def run(experiment, threads):
        folder = tmp_path / str(threads)
        command = [binary, experiment, "--spacing", "400", "--frames", "3", "--output", folder]
        env = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
        said = subprocess.run(command, capture_output=True, text=True, env=env, check=True).stdout
        figures = re.search(r"at (\S+) km .* at (\S+) K", said).groups()
        return *map(float, figures), [frame.read_bytes() for frame in sorted(folder.iterdir())]

    return run


def test_the_density_current_spreads_as_published_on_any_number_of_threads(model):
    front, coldest, frames = model("density-current", threads=1)
    assert front == pytest.approx(15.5, rel=0.05)
    assert -16.7 < coldest < -5
    assert len(set(frames)) == 4 and frames[0].startswith(b"\x89PNG")
    assert model("density-current", threads=2) == (front, coldest, frames)


def test_the_warm_bubble_rises(model):
    top, warmest, _ = model("warm-bubble", threads=1)
    assert 7 < top < 9
    assert 1 < warmest < 3
