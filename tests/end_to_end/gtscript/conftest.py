"""These tests define stencils in GTScript, and check what GT4Py runs through foehn against NumPy."""

import numpy as np
import pytest


@pytest.fixture(scope="package", autouse=True)
def caches(foehn, tmp_path_factory):
    import foehn_stencil.gt4py  # noqa: F401
    from gt4py.cartesian import config

    folder = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOEHN_BINARY", foehn.binary)
        patch.setenv("FOEHN_CACHE_DIR", str(folder / "foehn"))
        patch.setitem(config.cache_settings, "root_path", str(folder))
        yield


@pytest.fixture
def noise():
    """Makes arrays of random numbers from -1 to 1, with i contiguous."""
    random = np.random.default_rng(16)
    return lambda *shape: np.asfortranarray(random.uniform(-1, 1, shape))
