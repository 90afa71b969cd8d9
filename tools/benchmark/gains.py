"""The published results, as a speed-up over the fastest peer for each row."""

from pathlib import Path
from typing import NamedTuple

from tools.benchmark import results
from tools.benchmark.rows import Row


class Gain(NamedTuple):
    """`run` is a results file's stem: the hardware, and a suffix unless it is the main suite."""

    run: str
    row: Row
    ours_ms: float
    peer: str
    peer_ms: float

    @property
    def speedup(self) -> float:
        """The peer's time over ours."""
        return self.peer_ms / self.ours_ms

    @property
    def hardware(self) -> str:
        """A short name, such as "H100" or "CPU"."""
        return self.run.partition("-")[0].upper()

    @property
    def is_main(self) -> bool:
        """Whether this is one of the batches by which its hardware is summed up."""
        return "-" not in self.run and self.row.batch > 1


def read(folder: Path) -> list[Gain]:
    """Every row that a peer ran too, those of GPUs first. A wrong result is a ValueError."""
    runs = {path.stem: results.load([path]) for path in folder.glob("*.json")}
    if not runs:
        raise ValueError(f"there are no results in {folder}")
    gains = []
    for name in sorted(runs, key=lambda name: (runs[name].machine["device"] == "cpu", name)):
        for row, record in runs[name].records.items():
            if (verdict := runs[name].verdict(row)) in ("WRONG", "FAILED"):
                raise ValueError(f"{name}.json has {row} as {verdict}: mend that and run it again")
            times = {peer: each["ms"] for peer, each in record["peers"].items() if "ms" in each}
            if times:
                peer = min(times, key=times.__getitem__)
                gains.append(Gain(name, row, record["ours"]["ms"], peer, times[peer]))
    return gains
