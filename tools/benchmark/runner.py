"""Measure one row: our call, its check and its memory, then each peer."""

import dataclasses
import math
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import solvers
from tools.benchmark import accuracy, memory
from tools.benchmark.arrays import Arrays, TorchArrays
from tools.benchmark.gradients import by_torch
from tools.benchmark.peers import EIGH_CHUNK, Peer
from tools.benchmark.results import Record
from tools.benchmark.rows import Row
from tools.timing import Timing, measure

# A peer is timed on a slice only when the whole batch would take longer than SLOW_SECONDS. The
# slice must fill a GPU and dwarf the cost of a call, or scaling it would overstate the time.
SLOW_SECONDS = 0.3
LEAST_SLICE = 1024
LEAST_SLICE_SECONDS = 0.025

# These may be a loop over the batch, which two short slices show.
LOOPED_OPS, SHORT_SLICES = ("svd", "svdvals", "eig"), (4, 16)

# What a peer that fails on the whole batch is offered next.
CHUNKS = (EIGH_CHUNK, 4096)


class Runner:
    """Measures rows on one device, spending about `budget` seconds on each measurement."""

    def __init__(self, device: str, home: Arrays, peers: dict[str, Peer], budget: float) -> None:
        self.device, self.home, self.peers, self.budget = device, home, peers, budget
        self._meter: memory.DeviceMeter | None = None

    def run(self, row: Row) -> Record:
        """Measure `row`. A failure, ours or a peer's, becomes an "error" in the record."""
        record: Record = {**dataclasses.asdict(row), "peers": {}}
        try:
            inputs = self.home.inputs(row)
        except Exception as error:
            return {**record, "ours": {"error": describe(error)}}
        try:
            record["ours"] = self._ours(row, inputs)
        except Exception as error:
            traceback.print_exc()
            record["ours"] = {"error": describe(error)}
        for name, peer in self.peers.items():
            if row.op in peer.functions:
                record["peers"][name] = self._peer(peer, row, inputs)
        return record

    def _ours(self, row: Row, inputs: Sequence[Any]) -> Record:
        function = forward = getattr(solvers, row.function)
        wait, backward, options = self.home.synchronize, row.op != row.function, row.options
        if backward:
            assert isinstance(self.home, TorchArrays)
            function = by_torch(self.home.torch, row.function, forward)

        def call() -> Any:
            result = function(*inputs, **options)
            wait()
            return result

        # Sampled first, so that a call which changed its inputs fails the check.
        sampled = [self._sample(row, x).copy() for x in inputs]
        timing = measure(call, self.budget)
        judged = timing.result if isinstance(timing.result, tuple) else [timing.result]
        judged = judged[: 1 if row.function == "lstsq" else 3]
        ratio = accuracy.worst_ratio(row, sampled, [self._sample(row, x) for x in judged])
        record = {
            **_summary(timing),
            "first_ms": 1e3 * timing.first_seconds,
            "ratio": ratio if math.isfinite(ratio) else None,
            "correct": ratio < accuracy.limit(row.op),
            "path": str(solvers.explain(forward, *inputs[: 1 + row.has_b], **options)),
        }
        del timing, judged
        if backward:  # Much of its memory is PyTorch's own, which the meter would miss.
            return record
        try:
            record["peak_bytes"] = self._peak(call)
        except Exception as error:  # The time stands without it.
            record["peak_error"] = describe(error)
        return record

    def _sample(self, row: Row, x: Any) -> accuracy.Stack:
        if row.batch == 1:
            return self.home.to_host(x)[None]
        return self.home.to_host(x, accuracy.sample(row))

    def _peak(self, call: memory.Call) -> int:
        if self.device == "cpu":
            return memory.host_peak(call)
        self._meter = self._meter or memory.DeviceMeter(self.device)
        return self._meter.peak(call)

    def _peer(self, peer: Peer, row: Row, inputs: Sequence[Any]) -> Record:
        largest = peer.largest_batch(row)
        errors = []
        for chunk in (largest, *(size for size in CHUNKS if size < largest)):
            try:
                return self._peer_in_chunks(peer, row, inputs, chunk)
            except Exception as error:
                errors.append(describe(error))
            finally:
                peer.release()
        return {"error": errors[0]}

    def _peer_in_chunks(self, peer: Peer, row: Row, inputs: Sequence[Any], chunk: int) -> Record:
        (few, more), count = SHORT_SLICES, LEAST_SLICE
        if row.op in LOOPED_OPS and row.batch > more and self.device != "cpu":
            first, second = (
                measure(self._bind(peer, row, inputs, each, chunk), self.budget / 4)
                for each in SHORT_SLICES
            )
            each = (second.seconds - first.seconds) / (more - few)
            if each * more > 0.85 * second.seconds and each * row.batch > SLOW_SECONDS:
                return {**_summary(second), "ms": 1e3 * each * row.batch, "slice": more}
        while count < row.batch:
            seconds = measure(self._bind(peer, row, inputs, count, chunk), 0).seconds
            if seconds * row.batch / count <= SLOW_SECONDS:
                break
            if seconds >= LEAST_SLICE_SECONDS:
                timing = measure(self._bind(peer, row, inputs, count, chunk), self.budget)
                # One slow call may have been an accident; the median has to bear it out.
                scaled = timing.seconds * row.batch / count
                if timing.seconds >= LEAST_SLICE_SECONDS and scaled > SLOW_SECONDS:
                    return {**_summary(timing), "ms": 1e3 * scaled, "slice": count}
            # Few steps, since JAX compiles for each.
            count *= 4 if seconds > LEAST_SLICE_SECONDS / 4 else 16
        record = _summary(measure(self._bind(peer, row, inputs, row.batch, chunk), self.budget))
        return {**record, "chunk": chunk} if chunk < row.batch else record

    def _bind(
        self, peer: Peer, row: Row, inputs: Sequence[Any], count: int, chunk: int
    ) -> Callable[[], Any]:
        """Make the peer's call on the first `count` matrices. Cutting them up is not timed."""
        parts: list[Sequence[Any]] = [inputs]
        if min(count, chunk) < row.batch:
            parts = [
                [self.home.part(x, start, min(start + chunk, count)) for x in inputs]
                for start in range(0, count, chunk)
            ]
        parts = [[peer.adopt(x, self.home) for x in part] for part in parts]
        function, wait = peer.functions[row.op], peer.wait

        def call() -> Any:
            results = [function(*part) for part in parts]
            wait(results)
            return results

        return call


def _summary(timing: Timing) -> Record:
    return {"ms": 1e3 * timing.seconds, "repeats": timing.repeats, "spread": timing.spread}


def describe(error: BaseException) -> str:
    """Put an exception on one short line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
