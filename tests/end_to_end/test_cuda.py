"""The CUDA: compiled by nvcc, and run on the host against the interpreter and NumPy."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpus import HAS_GPU, ON_HOST, STAND_IN, with_nvcc
from hosting import HOSTS, ROOT, STRICT, blocks, call, script, shell

HDIFF = ROOT / "examples/hdiff.cpp"
NO_WARNINGS = ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
BOTH_GPUS = [f"-gencode=arch=compute_{it},code=sm_{it}" for it in (80, 90)]
OWN_MATHS = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"]
OWN_MATHS += ["sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "erfc"]


def in_parallel(work, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def nvcc(foehn, source, folder, *flags, options=()):
    foehn("compile", source, "-o", folder, "--emit", "cuda", *options)
    return call("nvcc", *NO_WARNINGS, *flags, f"{source.stem}.cu", cwd=folder, **with_nvcc())


def run(foehn, source, folder, engine, arrays, *options):
    np.savez(folder / "in.npz", **arrays)
    files = ["--input", folder / "in.npz", "--output", folder / "out.npz"]
    foehn("run", source, *files, "--engine", engine, "--halo", "0,0,0", *options)
    return dict(np.load(folder / "out.npz"))


def test_every_cosmo_kernel_matches_the_interpreter_under_the_sanitizers(foehn):
    ask = ["clang", f"-print-file-name=libclang_rt.asan-{os.uname().machine}.so"]
    sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover=all -shared-libasan"
    environment = {
        "CXX": "env -u LD_PRELOAD clang++",
        "CXXFLAGS": f"-O0 {' '.join(STRICT)} {sanitizers}",
        "LD_PRELOAD": subprocess.check_output(ask, text=True).strip(),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    groups = ROOT.glob("cosmo-kernels/groups/*.cpp")
    runs = in_parallel(lambda it: foehn("verify", it, "--engine=cuda-host", **environment), groups)
    verified = re.findall(r"(\w+): matches .* bit for bit", "".join(it.stdout for it in runs))
    assert sorted(verified) == sorted(it.stem for it in ROOT.glob("cosmo-kernels/kernels/*.cpp"))
    assert [it.stderr for it in runs] == [""] * len(runs)


def test_nvcc_builds_every_cosmo_kernel_without_warnings(foehn, tmp_path):
    groups = list(ROOT.glob("cosmo-kernels/groups/*.cpp"))
    said = in_parallel(lambda it: nvcc(foehn, it, tmp_path, "-c", *BOTH_GPUS), groups)
    assert said == [""] * len(groups) and len(list(tmp_path.glob("*.o"))) == len(groups)


def test_the_kernels_of_the_race_spill_nothing_and_fuse_no_product_with_a_sum(foehn, tmp_path):
    def check(source):
        flags = ["-fatbin", *BOTH_GPUS, "--resource-usage", "--keep", "--fmad=true"]
        usage = set(re.findall(r"\d+ bytes stack frame.*", nvcc(foehn, source, tmp_path, *flags)))
        assert usage == {"0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"}, source
        # ptxas fuses only a sum that does not say how it rounds.
        ptx = (tmp_path / f"{source.stem}.compute_90.ptx").read_text()
        return set(re.findall(r"\b(?:add|sub|fma|mad)[.\w]*f64", ptx))

    sums = in_parallel(check, ROOT.glob("bench/kernels/*.cpp"))
    assert sums == [{"add.rn.f64", "sub.rn.f64"}] * 7


def test_fma_leaves_the_fusing_to_nvcc(foehn, tmp_path):
    nvcc(foehn, HDIFF, tmp_path, "-ptx", options=["--fma"])
    ptx = (tmp_path / "hdiff.ptx").read_text()
    assert re.search(r"fma.rn.f64|mul.f64", ptx) and "mul.rn.f64" not in ptx


@pytest.mark.parametrize(("precision", "dtype"), [("f64", np.float64), ("f32", np.float32)])
def test_our_maths_functions_give_the_same_bits(foehn, tmp_path, precision, dtype):
    source, names = tmp_path / "maths.cpp", [f"y_{it}" for it in [*OWN_MATHS, "pow", "sqrt"]]
    calls = "".join(f"y_{it} = std::{it}(x);" for it in [*OWN_MATHS, "sqrt"])
    source.write_text(f"""stencil maths {{ storage x, {", ".join(names)};
        Do {{ vertical_region(k_start, k_end) {{ {calls} y_pow = std::pow(x, 1.0 / x); }} }} }};""")
    rng, bits = np.random.default_rng(0), f"u{np.dtype(dtype).itemsize}"
    anything = rng.integers(0, np.iinfo(bits).max, 1000, bits).view(dtype)
    special = np.array([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 709.9, -745], dtype)
    x = np.concatenate([anything, special, rng.normal(0, 5, 1000).astype(dtype)])[:, None, None]
    arrays, options = {name: x for name in ["x", *names]}, ["--precision", precision]
    found, expected = (
        run(foehn, source, tmp_path, engine, arrays, *options) for engine in ["cuda-host", "interp"]
    )
    for name in names:
        is_same = found[name].view(bits) == expected[name].view(bits)
        assert (is_same | np.isnan(found[name]) & np.isnan(expected[name])).all(), name
    flags = ["-ptx", "--fmad=true", "--prec-div=false", "--prec-sqrt=false"]
    nvcc(foehn, source, tmp_path, *flags, options=options)
    ptx = (tmp_path / "maths.ptx").read_text()
    inexact = r"\b(?:fma|mad)[.\w]*f\d\d|\b(?:add|sub)\.f\d\d|\.approx|\.full|\.ftz"
    assert "sqrt.rn." in ptx and re.findall(inexact, ptx) == []


def test_a_function_from_the_library_of_the_gpu_draws_a_warning(foehn, tmp_path):
    source = tmp_path / "angle.cpp"
    source.write_text("""stencil angle { storage u, v, a; Do { vertical_region(k_start, k_end) {
        a = std::atan2(v, u) + std::fmod(u, v); } } };""")
    said = foehn("compile", source, "-o", tmp_path, "--emit", "cuda").stderr
    assert re.findall(r"warning\[(.*)\]: (.*)", said) == [
        ("device-maths", "on a GPU, `atan2` comes from CUDA's maths library")
    ]
    assert "angle.cpp:2:" in said and foehn("compile", source, "-o", tmp_path).stderr == ""
    assert nvcc(foehn, source, tmp_path, "-c") == ""


def test_a_sum_over_the_domain_keeps_its_order(foehn, tmp_path):
    source = tmp_path / "total.rs"
    source.write_text("""foehn::stencil! {
        pub fn total(x: &Field<f64>) -> f64 {
            let mut sum: Sum<f64>;
            for k in k_start..=k_end { sum += x; }
            sum
        } }""")
    x = np.random.default_rng(0).normal(size=(70, 9, 5)) ** 9
    found = run(foehn, source, tmp_path, "cuda-host", {"x": x, "sum": np.zeros(())})
    assert found["sum"] == np.cumsum(np.cumsum(x, axis=2)[..., -1].ravel())[-1]


def test_a_recurrence_that_skips_levels_stays_in_a_ring(foehn, tmp_path):
    source = tmp_path / "skips.cpp"
    source.write_text("""stencil skips { storage x, y; var t; Do {
        vertical_region(k_start, k_start) t = y;
        vertical_region(k_start + 2, k_start + 2) { t = t[k - 2] * t[k - 2] + x; y = t; }
        vertical_region(k_start + 3, k_end) { t = t[k - 1] + x; y = t; } } };""")
    (tmp_path / "stored").write_text("foehn_schedule 1 stencil @skips { store %t }")
    options = ["--schedule", tmp_path / "stored"]
    x, y = np.random.default_rng(0).normal(size=(2, 3, 2, 7))
    found = run(foehn, source, tmp_path, "cuda-host", {"x": x, "y": y}, *options)["y"]
    x[..., 2] += y[..., 0] ** 2
    assert (found == np.dstack([y[..., :2], np.cumsum(x[..., 2:], axis=2)])).all()
    assert nvcc(foehn, source, tmp_path, "-c", options=options) == ""
    assert "foehn_cells_t[4]" in (tmp_path / "skips.cu").read_text()


def test_the_commands_say_what_is_missing(foehn, tmp_path):
    for command in [["verify"], ["bench"], ["tune", "-o", tmp_path / "schedule"]]:
        nothing = {"PATH": str(tmp_path), "CUDA_HOME": str(tmp_path), "NVCC": ""}
        said = foehn(*command, HDIFF, "--engine=cuda", status=1, **nothing).stderr
        assert said.startswith("error[no-gpu]: cannot find nvcc") and "cuda-host" in said
    said = foehn("verify", HDIFF, "--engine=cuda", status=1, NVCC="/no/nvcc").stderr
    assert "cannot find `/no/nvcc`, which NVCC names" in said
    said = foehn("verify", HDIFF, "--engine=cuda-host", status=1, CXX="no-cxx").stderr
    assert "cannot find the C++ compiler `no-cxx`" in said
    done = foehn(
        "verify", HDIFF, "--engine=cuda", status=int(not HAS_GPU), PATH=with_nvcc()["PATH"]
    )
    expected = "bit for bit" if HAS_GPU else "error[no-gpu]: there is no GPU that CUDA can use"
    assert expected in done.stdout + done.stderr


def test_what_only_the_c_can_do_is_refused(foehn, tmp_path):
    said = foehn("compile", HDIFF, "-o", tmp_path, "--emit=cuda", "--checked", status=2).stderr
    assert "the CUDA cannot make the checks of --checked" in said and not any(tmp_path.iterdir())
    for option in ["--checked", "--boundary=periodic"]:
        files = ["--input=in.npz", "--output", tmp_path / "out.npz"]
        said = foehn("run", HDIFF, *files, "--engine=cuda-host", option, status=2).stderr
        assert "the CUDA cannot" in said and option.partition("=")[0] in said


def test_bench_and_tune_work_on_the_host(foehn, tmp_path):
    options = [HDIFF, "--engine=cuda-host", "--size=20,12,4"]
    said = foehn("bench", *options).stdout
    assert re.search(r"16x8x4 points on this processor, standing in .* roofline", said)
    said = foehn("tune", *options, "--budget=3", "-o", tmp_path / "best", CXXFLAGS="-O0").stdout
    assert int(re.search(r"tried (\d+) schedules", said)[1]) > 1
    foehn("verify", *options[:2], "--schedule", tmp_path / "best")


@pytest.fixture(scope="module")
def sweep(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    foehn("compile", HOSTS / "sweep.cpp", "-o", folder, "--emit", "cuda,gridtools,fortran")
    call(*ON_HOST, *STRICT, "-O2", "-c", "sweep.cu", "-o", "device.o", cwd=folder)
    return folder


def test_what_a_run_asks_of_cuda_and_how_it_fails(sweep):
    call("g++", "-I.", "-I", STAND_IN, HOSTS / "device.cpp", "device.o", "-o", "c", cwd=sweep)
    assert call("./c", cwd=sweep) == "passed\n"


def test_gridtools_stores_for_gpus(sweep, gridtools_include):
    includes = ["-I.", "-I", STAND_IN, "-isystem", gridtools_include]
    build = ["g++", "-std=c++17", *STRICT, *includes, HOSTS / "device_gridtools.cpp"]
    call(*build, "device.o", "-o", "gridtools", cwd=sweep)
    said = call("./gridtools", cwd=sweep)
    assert said == "69 1\nfield `y` is in the host's memory, not the GPU's\n"
    said = call(*build, "-fsyntax-only", "-DON_THE_HOST", cwd=sweep, succeeds=False)
    assert "field `x` is on a GPU, and this class runs on the host" in said


def test_fortran_arrays_on_a_device(sweep):
    (sweep / "memory.cpp").write_text("""#include <cuda_runtime.h>
        extern "C" double *device_doubles(int n) { double *p; return cudaMalloc(&p, 8 * n), p; }
        extern "C" void *last_stream() { return foehn_gpu_history().last_stream; }""")
    call(*ON_HOST, "-c", "memory.cpp", cwd=sweep)
    call("gfortran", "-std=f2008", *STRICT, "-c", "sweep_cuda_mod.f90", cwd=sweep)
    objects = ["sweep_cuda_mod.o", "device.o", "memory.o", "-lstdc++"]
    call("gfortran", "-fopenacc", HOSTS / "device.f90", *objects, "-o", "fortran", cwd=sweep)
    assert call("./fortran", cwd=sweep) == "field `x` is in the host's memory, not the GPU's\n"


def test_gtclangs_back_end_for_cuda_beside_its_plain_one(foehn, tmp_path):
    stencil, main = blocks("from-gtclang.md", "cpp")[:2]
    (tmp_path / "relax.cpp").write_text(stencil)
    (tmp_path / "main.cu").write_text('#include "relax_naive.cpp"\n' + main.replace("gt", "cuda"))
    for backend in ["cuda", "naive"]:
        output = f"relax_{backend}.cpp"
        foehn("gtclang", "relax.cpp", f"-backend={backend}", "-o", output, cwd=tmp_path)
    flags = ["-std=c++14", "-DSTORES_ON_A_GPU", "-I", ROOT / "cli/tests/gtclang", "main.cu"]
    call(*ON_HOST, *STRICT, *flags, "-o", "main", cwd=tmp_path)
    call("./main", cwd=tmp_path)
    # nvcc remarks on the pragmas for gcc in the plain output.
    call("nvcc", *NO_WARNINGS, "--diag-suppress=1675", "-c", *flags, cwd=tmp_path, **with_nvcc())

    calling = "double own(double x) { return x; }" + stencil.replace("rate * ", "own(heat) * ")
    (tmp_path / "relax.cpp").write_text(calling)
    said = foehn("gtclang", "relax.cpp", "-backend=cuda", cwd=tmp_path, status=1).stderr
    assert "on a GPU cannot call the C++ function `own`" in said and "relax.cpp:6:" in said


def test_a_rehearsal_of_the_race(foehn, tmp_path):
    (command,) = [it for it in blocks("cuda.md", "sh") if "bench/gpu" in it]
    settings = {"XDG_CACHE_HOME": str(tmp_path), "CXXFLAGS": "-O0"}
    said = shell(foehn, f"{command.strip()} --kernels laplacian", ROOT, **settings)
    assert "laplacian: matches the interpreter bit for bit" in said and "failed" not in said
    assert re.search(r"\| laplacian \| 24x16x16 \| [\d.]+ \| [\d.]+ \| \d+%( \| [\d.]+)* \|", said)


@pytest.fixture
def page(tmp_path):
    """A folder with the examples, and with the files that the manual's page shows."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "main.cu").write_text(blocks("cuda.md", "cpp")[0])
    return tmp_path


def test_the_program_of_the_manual(foehn, page, monkeypatch):
    check, build = blocks("cuda.md", "sh")[:2]
    monkeypatch.setenv("PATH", with_nvcc()["PATH"])
    said = shell(foehn, check, page)
    assert "hdiff: matches the interpreter bit for bit" in said
    table = blocks("cuda.md", "text")[0]
    assert re.sub(r"\d+ +\d+$", "", table.splitlines()[1]) in said
    assert re.search(r"kernel_1 +64 x 4 +\d\d +0\n", said)

    said = shell(foehn, build.replace("./main", "./main || true"), page, **with_nvcc())
    assert ("625.75" if HAS_GPU else "there is no GPU that CUDA can use") in said
    (page / "bin").mkdir()
    script(page / "bin/nvcc", f'shift; exec {" ".join(map(str, ON_HOST))} "$@"')
    monkeypatch.setenv("PATH", f"{page / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert shell(foehn, build, page) == "625.75\n"


def test_the_cmake_project_of_the_manual(foehn, page):
    foehn("cmake", "-o", page)
    (page / "CMakeLists.txt").write_text(*blocks("cuda.md", "cmake"))
    settings = [f"-DFOEHN_EXECUTABLE={foehn.binary}", "-DCMAKE_CUDA_ARCHITECTURES=80"]
    call("cmake", "-B", "build", *settings, cwd=page, **with_nvcc())
    call("cmake", "--build", "build", cwd=page, **with_nvcc())
    said = call("build/main", cwd=page, succeeds=HAS_GPU)
    assert ("625.75" if HAS_GPU else "there is no GPU that CUDA can use") in said
