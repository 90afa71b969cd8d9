"""Results as text: a Markdown table, and a line of progress for each row."""

import collections
import statistics
from collections.abc import Iterable

from tools.benchmark.results import CLIFF, Record, Results, speedup
from tools.benchmark.rows import Row

_MARKS = {
    "slice": ("s", "timed on a slice of the batch and scaled"),
    "chunk": ("c", "called on the batch in chunks, as it cannot take it whole"),
    "earlier": ("e", "from an earlier run"),
}


def markdown(results: Results) -> str:
    """Lay out the machine, every row, and what the marks mean."""
    machine, records = results.machine, results.records
    peers = list(dict.fromkeys(name for record in records.values() for name in record["peers"]))
    header = ["op", "batch x m x n", "dtype", "ours", *peers, "speed-up", "must", "verdict"]
    lines = [[*header, "ratio", "peak MB"]]
    lines.append(["---"] * 3 + ["--:"] * (len(peers) + 3) + ["---", "--:", "--:"])
    for row, record in records.items():
        ours = record["ours"]
        peak = ours.get("peak_bytes")
        lines.append(
            [
                row.op,
                shape(row),
                row.dtype,
                _time(ours),
                *(_time(record["peers"].get(name)) for name in peers),
                figure(speedup(record)),
                row.target,
                _verdict(results, row),
                figure(ours.get("ratio")),
                figure(None if peak is None else peak / 1e6),
            ]
        )
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    driver = f", driver {machine['driver']}" if machine["driver"] else ""
    blocks = [
        f"{machine['hardware']}{driver}; {machine['date']}; {versions}.",
        f"Median milliseconds for one call and a wait; ours is called on {machine['arrays']} "
        "arrays. The speed-up is over the fastest peer, or the one named beside its minimum. "
        "A limit in ms is judged only on an H100. "
        "The ratio is our worst error in units of rounding.",
        table(lines),
        "\n".join(_notes(results)),
        summary(results),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def progress(results: Results, row: Row) -> str:
    """Put one row's outcome on a line."""
    record = results.records[row]
    entries = {"ours": record["ours"], **record["peers"]}
    times = "  ".join(f"{name} {_time(entry)}" for name, entry in entries.items())
    gain = speedup(record)
    judged = ("" if gain is None else f"  x{figure(gain)}") + f" (must {row.target})"
    peak = record["ours"].get("peak_bytes")
    memory = "" if peak is None else f"  peak {figure(peak / 1e6)} MB"
    return f"{row}  {times}{memory}{judged} {_verdict(results, row)}"


def summary(results: Results) -> str:
    """Count the verdicts, and average the speed-up of the right results."""
    verdicts = {row: results.verdict(row) for row in results.records}
    counts = collections.Counter(verdicts.values())
    text = f"{len(verdicts)} rows: {', '.join(f'{n} {word}' for word, n in counts.items())}."
    gains = [
        gain
        for row, record in results.records.items()
        if row.batch > 1 and verdicts[row] != "WRONG" and (gain := speedup(record))
    ]
    if gains:
        mean = figure(statistics.geometric_mean(gains))
        text += f" Geometric mean speed-up over {len(gains)} batched rows: {mean}."
    return text


def _notes(results: Results) -> list[str]:
    entries = [
        (row, name, entry)
        for row, record in results.records.items()
        for name, entry in {"ours": record["ours"], **record["peers"]}.items()
    ]
    notes = [
        f"- ({mark}) {meaning}"
        for key, (mark, meaning) in _MARKS.items()
        if any(key in entry for _, _, entry in entries)
    ]
    if any(results.verdict(row) == "CLIFF" for row in results.records):
        notes.append(f"- CLIFF: a matrix costs over {CLIFF} times one of the next larger row")
    notes += [
        f"- {name} failed on {row}: {entry['error']}"
        for row, name, entry in entries
        if "error" in entry
    ]
    unmeasured = {entry["peak_error"] for _, _, entry in entries if "peak_error" in entry}
    return notes + [f"- peak memory could not be measured: {error}" for error in sorted(unmeasured)]


def _verdict(results: Results, row: Row) -> str:
    verdict = results.verdict(row)
    return f"{verdict} {figure(results.cliff(row))}" if verdict == "CLIFF" else verdict


def _time(entry: Record | None) -> str:
    if entry is None:
        return "-"
    if "error" in entry:
        return "failed"
    marks = "".join(mark for key, (mark, _) in _MARKS.items() if key in entry)
    return figure(entry["ms"]) + (f" ({marks})" if marks else "")


def table(lines: Iterable[Iterable[str]]) -> str:
    """Join cells as Markdown."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def shape(row: Row) -> str:
    """Spell a row's sizes for a table."""
    return f"{row.batch} x {row.m} x {row.n}" + (f", {row.nrhs} rhs" if row.nrhs > 1 else "")


def figure(value: float | None) -> str:
    """Round to three digits, or to a whole number."""
    if value is None:
        return "-"
    return f"{value:.0f}" if 100 <= value < 1e7 else f"{value:.3g}"
