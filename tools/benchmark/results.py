"""Results as data: the JSON file, and the verdicts that follow from it."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tools.benchmark.rows import REAL, Row, next_larger

Record = dict[str, Any]

# A size between two target rows may cost this much, per matrix, against the larger.
CLIFF = 1.25


@dataclasses.dataclass
class Results:
    """The machine, and a record for each row measured on it."""

    machine: dict[str, Any]
    records: dict[Row, Record] = dataclasses.field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Replace the file in one step, so that an interrupted run leaves a whole one."""
        rows = ",\n".join(json.dumps(record) for record in self.records.values())
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        partial.write_text(f'{{"machine": {json.dumps(self.machine)},\n"rows": [\n{rows}\n]}}\n')
        partial.replace(path)

    def cliff(self, row: Row) -> float | None:
        """Our time over that of the next larger target row, if it was run on the same batch."""
        if self.machine["device"] == "cpu" or row.m != row.n or row.nrhs > 1:
            return None
        larger = next_larger("gpu", row.op, row.n)
        if larger is None or larger.batch != row.batch or row.dtype not in REAL:
            return None
        other = self.records.get(dataclasses.replace(larger, dtype=row.dtype), {}).get("ours", {})
        ours = self.records[row]["ours"]
        return float(ours["ms"] / other["ms"]) if "ms" in ours and "ms" in other else None

    def verdict(self, row: Row) -> str:
        """Say "ok", "MISS", "CLIFF", "WRONG", "FAILED", or "no peer" when nothing compares."""
        record = self.records[row]
        if "error" in record["ours"]:
            return "FAILED"
        if not record["ours"]["correct"]:
            return "WRONG"
        gain = speedup(record)
        limit = row.limit if "H100" in self.machine["hardware"] else 0
        if 0 < limit < record["ours"]["ms"] or (gain is not None and gain < row.must):
            return "MISS"
        if (self.cliff(row) or 0) > CLIFF:
            return "CLIFF"
        return "no peer" if gain is None and not limit else "ok"


def speedup(record: Record) -> float | None:
    """The time of the fastest peer, or of the one that the row names, over ours."""
    times = [
        peer["ms"]
        for name, peer in record["peers"].items()
        if "ms" in peer and record["against"] in ("", name)
    ]
    return float(min(times) / record["ours"]["ms"]) if times and "ms" in record["ours"] else None


def with_earlier_peers(record: Record, earlier: Record | None) -> Record:
    """Fill in, and mark, the peers that only an earlier run of the same row timed."""
    kept = {
        name: {**peer, "earlier": True} for name, peer in (earlier or {}).get("peers", {}).items()
    }
    return {**record, "peers": kept | record["peers"]}


def load(paths: Sequence[Path]) -> Results:
    """Read and merge runs on the same hardware; a later file's figures replace an earlier's."""
    merged, names = Results({}), {field.name for field in dataclasses.fields(Row)}
    for path in paths:
        try:
            data = json.loads(path.read_text())
            machine = data["machine"]
            hardware, versions = machine["hardware"], machine["versions"]
            rows = [Row(**{key: r[key] for key in names & r.keys()}) for r in data["rows"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ValueError(f"cannot read benchmark results from {path}: {error!r}") from None
        if merged.machine.get("hardware", hardware) != hardware:
            raise ValueError(f"{path} is from {hardware}, not {merged.machine['hardware']}")
        merged.machine = machine | {"versions": merged.machine.get("versions", {}) | versions}
        for row, record in zip(rows, data["rows"], strict=True):
            merged.records[row] = with_earlier_peers(record, merged.records.get(row))
    return merged
