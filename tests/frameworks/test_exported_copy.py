"""An array that copies itself for DLPack can be read by a raw driver, but not written."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from tests.frameworks.kinds import OnlyDLPack


class Copying(OnlyDLPack):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | {"copy": True})


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy flags no copy")
def test_a_flagged_copy_is_read_only():
    ctx, a = solvers.Context("cpu"), Batch.of(Copying(np.ones((1, 2, 2))))
    pivots, info = (Batch.of(np.empty((1, 2)[: n + 1], "int32"), core_ndim=n) for n in (1, 0))
    with pytest.raises(ValueError, match="exported only a copy"):
        batched.getrf(ctx, a, pivots, info)
    batched.qr(ctx, a, None, Batch.of(r := np.empty((1, 2, 2))))
    np.testing.assert_allclose(r[0], np.linalg.qr(np.ones((2, 2)), "r"), atol=1e-15)
