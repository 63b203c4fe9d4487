"""The Python module for GPUs, built for the host. NumPy's own exports stand in for CuPy's."""

import ctypes
import sys
import traceback

import numpy as np
import pytest
import xarray
from gpus import HAS_GPU, STAND_IN, DeviceArray, with_nvcc
from hosting import HOSTS, ROOT, blocks, call, diffused, script, shell

HDIFF = ROOT / "examples/hdiff.cpp"
SIZE = (70, 9, 5)


@pytest.fixture(scope="module")
def module(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    return foehn.module(HDIFF, folder, "--engine=cuda-host", suffix="_cuda", CXXFLAGS="-O0")


@pytest.fixture
def arrays(module):
    values = np.random.default_rng(0).normal(size=(3, *SIZE))
    return [DeviceArray.of(module._LIBRARY, it) for it in values]


class Exported:
    """It has only DLPack, in the version that NumPy gives."""

    def __init__(self, view, device=2):
        self.view, self.device, self.streams = view, device, []

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, *, stream, **options):
        self.streams.append(stream)
        return self.view.__dlpack__(**options)


class ExportedOfOld(Exported):
    def __dlpack__(self, *, stream):
        return self.view.__dlpack__()


@pytest.mark.parametrize("guise", [DeviceArray, Exported, ExportedOfOld])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[::-1, :, ::2]])
def test_arrays_of_either_protocol_are_used_in_place(module, arrays, guise, part):
    views = [it.view[part] for it in arrays]
    expected = diffused(*views)
    op = module.hdiff(views[0].shape)
    op.run(*map(guise, views))
    op.wait()
    assert (views[2] == expected).all()


def test_a_data_array_is_taken_by_the_names_of_its_dimensions(module, arrays):
    class Labelled:
        dims, data = ("k", "j", "i"), DeviceArray(arrays[0].view.T)

    expected = diffused(*(it.view for it in arrays))
    module.hdiff(SIZE).run(Labelled, *arrays[1:])
    assert (arrays[2].view == expected).all()


def test_a_run_follows_the_stream_of_an_array(module, arrays, monkeypatch):
    op, waits = module.hdiff(SIZE), []
    monkeypatch.setattr(op, "_wait_for", waits.append)
    phi, coeff = DeviceArray(arrays[0].view, stream=1), Exported(arrays[1].view)
    op.run(phi, coeff, arrays[2])
    assert (waits, coeff.streams) == ([], [1])
    op.use_stream(type("Stream", (), {"ptr": 4096}))
    op.run(phi, coeff, arrays[2])
    assert (waits, coeff.streams) == ([1], [1, 4096])


def test_what_does_not_suit_is_refused_by_name(module, arrays):
    op, (phi, coeff, out) = module.hdiff(SIZE), arrays
    before, frozen = out.view.copy(), out.view[:]
    frozen.flags.writeable = False
    for wrong, error, words in [
        (before, ValueError, "is in the host's memory"),
        (xarray.DataArray(before, dims=[*"ijk"]), ValueError, "is in the host's memory"),
        (Exported(before, device=1), ValueError, "is not in the memory of a GPU"),
        ([1.0], TypeError, "must be an array with DLPack"),
        (DeviceArray(out.view, mask=phi), ValueError, "has a mask"),
        (DeviceArray(out.view[:0]), ValueError, "is too small"),
        (Exported(out.view.view(np.int64)), TypeError, "must hold float64, not int64"),
        (DeviceArray(frozen), ValueError, "is written, but the array is read-only"),
        (Exported(frozen), ValueError, "is written, but the array is read-only"),
        (phi, ValueError, "is written, but overlaps field `phi`"),
    ]:
        with pytest.raises(error, match=f"field `out` {words}") as caught:
            op.run(phi, coeff, wrong)
        frames = [frame.f_code.co_name for frame, _ in traceback.walk_tb(caught.tb)]
        assert frames[1:] == ["run", "_run_on"]
    assert (out.view == before).all()


def test_the_module_for_the_host_refuses_an_array_on_a_gpu(foehn, tmp_path, arrays):
    op = foehn.module(HDIFF, tmp_path, "-O0").hdiff(SIZE)
    for wrong in [arrays[0], Exported(arrays[0].view)]:
        with pytest.raises(TypeError, match="field `phi` is on a GPU"):
            op.run(wrong, op.zeros(), op.zeros())


def test_scalars_and_data_dimensions(foehn, tmp_path):
    (tmp_path / "mix.rs").write_text("""foehn::stencil! {
        pub fn mix(q: &Field<[f64; 3]>, total: &mut Field<f64>, scale: f64) {
            for k in k_start..=k_end { for m in 0..3 { total += scale * q[m]; } }
        } }""")
    module = foehn.module(tmp_path / "mix.rs", tmp_path, "--engine=cuda-host", suffix="_cuda")
    q = DeviceArray.of(module._LIBRARY, np.arange(24.0).reshape(2, 2, 2, 3))
    total = DeviceArray.of(module._LIBRARY, np.zeros((2, 2, 2)))
    module.mix((2, 2, 2), halo=(0, 0, 0)).run(q, total, scale=2.0)
    assert (total.view == 2 * q.view.sum(axis=3)).all()


def test_the_example_of_the_manual(foehn, tmp_path, monkeypatch):
    """CuPy needs a GPU, so a module of that name stands in for it."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "cupy.py").write_text((HOSTS / "cupy.py").read_text())
    (tmp_path / "main.py").write_text(blocks("cuda.md", "python")[0])
    build = blocks("cuda.md", "sh")[2]
    places = {"PYTHONPATH": str(HOSTS.parent), "CXXFLAGS": "-O0"}
    on_host = build.replace("--engine cuda", "--engine cuda-host")
    assert shell(foehn, on_host + "python main.py", tmp_path, **places) == "625.75\n"

    monkeypatch.setenv("PATH", with_nvcc()["PATH"])
    create = "python -c 'import hdiff_cuda; hdiff_cuda.hdiff((9, 9, 9))' || true"
    said = shell(foehn, build + create, tmp_path)
    assert HAS_GPU != ("RuntimeError: there is no GPU that CUDA can use" in said)
    assert ctypes.CDLL(tmp_path / "libhdiff_cuda.so").hdiff_cuda_run


def test_the_back_end_for_gt4py(foehn, tmp_path):
    without_own_flags = "$(printf '%s\\n' \"$@\" | grep -v '^-arch\\|^-Xcompiler')"
    nvcc = script(tmp_path / "nvcc", f"exec g++ -xc++ -fPIC -I{STAND_IN} {without_own_flags}")
    places = {"PYTHONPATH": f"{HOSTS.parent}:{ROOT / 'python'}", "FOEHN_BINARY": foehn.binary}
    program = [sys.executable, HOSTS.parent / "gtscript/on_gpu.py", HDIFF]
    assert call(*program, cwd=tmp_path, NVCC=nvcc, NVCCFLAGS="-O0", **places) == "passed\n"
