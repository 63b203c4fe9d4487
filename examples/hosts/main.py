"""Diffuses a field once, and writes it to python.bin with i running fastest."""

import hdiff  # type: ignore[import-not-found]
import numpy as np

op = hdiff.hdiff(size=(30, 20, 4), halo=(3, 3, 0))
phi, coeff, out = op.zeros("phi"), op.zeros("coeff"), op.zeros("out")
i, j, k = np.indices(phi.shape)
phi[...] = (i * i + 5 * j + 3 * k) % 17 / 7.0
coeff[...] = 0.025

op.run(phi, coeff, out=out)

out.T.tofile("python.bin")
