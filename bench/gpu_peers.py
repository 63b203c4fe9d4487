"""Checks one kernel of one peer against NumPy, then prints its milliseconds at each size as JSON."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from contextlib import chdir
from importlib.metadata import version
from types import SimpleNamespace as Args
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import peer_numpy
from common import FLAT, HALO, J_FIELDS, KERNELS, Fields, Kernel, Size, cache_dir, initial_data

INSIDE = np.s_[HALO:-HALO, HALO:-HALO]
BATCH = 10  # runs between two waits, as in `foehn bench`


class Contestant(NamedTuple):
    queue: Callable[[], object]
    wait: Callable[[], object]
    outputs: Callable[[], Fields]  # without their halos


class Output:
    """Catches what the NumPy reference assigns to the inside of a field."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.value = shape, None

    def __getitem__(self, _: object) -> "Output":
        return self

    def __setitem__(self, _: object, value: Any) -> None:
        self.value = value


def vadv_in_jax(size: Size, a: Args) -> dict[str, Any]:
    import jax
    import jax.numpy as jnp

    def padded(levels: Any, below: int) -> Any:
        return jnp.pad(levels, [(0, 0), (0, 0), (below, 1 - below)])

    def eliminate(before: Any, level: Any) -> Any:
        sub, sup, rhs = level
        pivot = 1.0 / (dtr - sub - sup - before[0] * sub)
        after = sup * pivot, (rhs - before[1] * sub) * pivot
        return after, after

    def substitute(above: Any, level: Any) -> Any:
        x = level[1] - level[0] * above
        return x, x

    w, dtr = peer_numpy.Window(size), a.dtr_stage
    wind = 0.125 * (w(a.wcon, 1, 0) + w(a.wcon))[..., 1:]
    flux = wind * jnp.diff(w(a.u_stage), axis=2)
    rhs = dtr * w(a.u_pos) + w(a.utens) + w(a.utens_stage) - padded(flux, 1) - padded(flux, 0)
    zero = jnp.zeros(size[1::-1])
    _, upper = jax.lax.scan(eliminate, (zero, zero), (-padded(wind, 1).T, padded(wind, 0).T, rhs.T))
    _, x = jax.lax.scan(substitute, zero, upper, reverse=True)
    return {"utens_stage": dtr * (x.T - w(a.u_pos))}


def fastwaves_uv_in_jax(size: Size, a: Args) -> dict[str, Any]:
    import jax.numpy as jnp

    w, weight = peer_numpy.Window(size), a.wgtfac[..., FLAT:]
    half = weight * a.pp[..., FLAT:] + (1.0 - weight) * a.pp[..., FLAT - 1 : -1]
    dpdz: Any = jnp.diff(half, axis=2)
    below, above = a.hhl[..., FLAT + 1 :], a.hhl[..., FLAT:-1]
    height, depth = below + above, below - above

    def force(scale: Any, di: int, dj: int) -> Any:
        corr = 0.5 * (w(dpdz, di, dj) + w(dpdz)) * (w(height) - w(height, di, dj))
        corr = corr / (w(depth) + w(depth, di, dj))
        whole = jnp.concatenate([jnp.zeros((*size[:2], FLAT)), corr, corr[..., -1:]], axis=2)
        return (w(a.pp, di, dj) - w(a.pp) + whole) * (2.0 * scale) / (w(a.rho, di, dj) + w(a.rho))

    return {
        "u_out": w(a.u) + a.dt * (w(a.u_tens) - force(w(a.fx), 1, 0)),
        "v_out": w(a.v) + a.dt * (w(a.v_tens) - force(a.edadlat, 0, 1)),
    }


def with_jax(kernel: Kernel, size: Size, data: Fields, is_rehearsal: bool) -> Contestant:
    """A formula that updates nothing in place is the NumPy reference itself, traced."""
    import jax

    jax.config.update("jax_enable_x64", True)
    device = jax.devices("cpu" if is_rehearsal else "gpu")[0]

    @jax.jit
    def step(fields: dict[str, Any]) -> dict[str, Any]:
        a = Args(**{name: it.T for name, it in fields.items()}, **kernel.scalars)
        if own := globals().get(f"{kernel.name}_in_jax"):
            return {name: it.T for name, it in own(size, a).items()}
        outputs: dict[str, Any] = {name: Output(data[name].shape) for name in kernel.outputs}
        with mock.patch.object(peer_numpy, "np", jax.numpy):
            getattr(peer_numpy, kernel.name)(size, Args(**vars(a), **outputs))
        return {name: it.value.T for name, it in outputs.items()}

    # As for the others, i is contiguous.
    inputs = {name: jax.device_put(data[name].T, device) for name in kernel.inputs}
    last: dict[str, Any] = {}
    return Contestant(
        lambda: last.update(step(inputs)),
        lambda: jax.block_until_ready(last),
        lambda: {name: np.asarray(it).T for name, it in last.items()},
    )


def with_gt4py(kernel: Kernel, size: Size, data: Fields, is_rehearsal: bool) -> Contestant:
    import peer_gt4py
    from gt4py import storage
    from gt4py.cartesian import config, gtscript

    backend = "numpy" if is_rehearsal else "gt:gpu"
    options: dict[str, Any] = {} if is_rehearsal else {"device_sync": False}
    cache = cache_dir("gt4py-gpu", version("gt4py"))
    config.cache_settings["root_path"] = str(cache)
    with chdir(cache):
        stencil = gtscript.stencil(backend, getattr(peer_gt4py, kernel.name), **options)
    origin = {name: (HALO,) if name in J_FIELDS else (HALO, HALO, 0) for name in data}
    fields = {
        name: storage.from_array(
            array[0, :, 0] if name in J_FIELDS else array,
            backend=backend,
            aligned_index=origin[name],
            dimensions=["J"] if name in J_FIELDS else ["I", "J", "K"],
        )
        for name, array in data.items()
    }
    frozen, wait, to_host = stencil.freeze(origin=origin, domain=size), tuple, np.asarray
    if not is_rehearsal:
        import cupy

        wait, to_host = cupy.cuda.Device().synchronize, cupy.asnumpy
    return Contestant(
        lambda: frozen(**fields, **kernel.scalars),
        wait,
        lambda: {name: to_host(fields[name])[INSIDE] for name in kernel.outputs},
    )


def milliseconds(contestant: Contestant) -> float:
    def batch() -> float:
        start = time.perf_counter()
        for _ in range(BATCH):
            contestant.queue()
        contestant.wait()
        return (time.perf_counter() - start) * 1e3 / BATCH

    batch()
    return statistics.median(batch() for _ in range(9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["jax", "gt4py"])
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("sizes", nargs="*", metavar="NIxNJxNK")
    parser.add_argument("--rehearse", action="store_true", help="on the host")
    args = parser.parse_args()
    kernel, prepare = KERNELS[args.kernel], with_jax if args.peer == "jax" else with_gt4py

    small = 20, 12, FLAT + 6
    checked = prepare(kernel, small, initial_data(kernel, small), args.rehearse)
    checked.queue()
    checked.wait()
    expected = initial_data(kernel, small)
    getattr(peer_numpy, kernel.name)(small, Args(**expected, **kernel.scalars))
    for name in kernel.outputs:
        np.testing.assert_allclose(checked.outputs()[name], expected[name][INSIDE], 1e-9, 1e-9)

    times = {}
    for text in args.sizes:
        ni, nj, nk = map(int, text.split("x"))
        size = ni, nj, nk
        times[text] = milliseconds(prepare(kernel, size, initial_data(kernel, size), args.rehearse))
    print(json.dumps(times))


if __name__ == "__main__":
    main()
