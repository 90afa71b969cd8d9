"""One operation at one size and dtype: generate matrices, judge them, and keep the offenders."""

import zlib
from typing import NamedTuple

import numpy as np

import solvers
from tests.swarm.families import FAMILIES, Draw
from tests.swarm.operations import OPERATIONS, on_host

#: The elements of one batch. The judges hold some twenty arrays of this size, in double.
HOST_ELEMENTS, DEVICE_ELEMENTS = 2**18, 2**22
MOST_KEPT = 8


class Offender(NamedTuple):
    family: str
    ratio: float
    operands: list[np.ndarray]


class Outcome(NamedTuple):
    worst: float
    failures: int
    offenders: list[Offender]


class OnDevice:
    """`solvers`, for `DeviceArray`s."""

    def __getattr__(self, name):
        from tests.swarm.device_array import unwrap, wrap

        def call(*arrays, **options):
            options = {key: unwrap(value) for key, value in options.items()}
            return wrap(getattr(solvers, name)(*unwrap(arrays), **options))

        return call


class Trial(NamedTuple):
    operation: str
    dtype: str
    n: int
    count: int
    seed: int = 0

    def __str__(self):
        return f"{self.operation}-{self.dtype}-{self.n}"

    def batches(self, torch_device=None):
        """The operands, a batch at a time. A trial's matrices depend on no other trial."""
        operation, seed = OPERATIONS[self.operation], zlib.crc32(f"{self} {self.seed}".encode())
        if torch_device:
            from tests.swarm.device_array import Generator

            rng, elements = Generator(seed, torch_device), DEVICE_ELEMENTS
        else:
            rng, elements = np.random.default_rng(seed), HOST_ELEMENTS
        m, n = operation.shape(self.n)
        most = max(elements // (m * n * len(FAMILIES)), 1) * len(FAMILIES)
        for start in range(0, self.count, most):
            shape = (min(most, self.count - start), m, n)
            yield operation.operands(Draw(rng, shape, np.dtype(self.dtype)))

    def run(self, torch_device=None, library=None):
        """Without a `torch_device`, the arrays are NumPy's, and go to the current context."""
        operation = OPERATIONS[self.operation]
        library = library or (OnDevice() if torch_device else solvers)
        worst, failures, offenders = 0.0, 0, []
        for operands in self.batches(torch_device):
            with np.errstate(all="ignore"):
                ratios = on_host(operation.judge(library, *operands))
            bad = np.flatnonzero(~(ratios < operation.limit)).tolist()
            worst, failures = np.maximum(worst, ratios.max()), failures + len(bad)
            for i in bad[: MOST_KEPT - len(offenders)]:
                family = FAMILIES[i % len(FAMILIES)].__name__
                offenders.append(Offender(family, ratios[i], [on_host(x[i]) for x in operands]))
        return Outcome(float(worst), failures, offenders)
