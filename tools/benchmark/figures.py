"""Make the tables, the plot and the manual's figures again from docs/results/*.json."""

import argparse
import json
import math
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tools.benchmark import frameworks, gains, plot, report, results
from tools.benchmark.floor import floor_ms
from tools.benchmark.gains import Gain
from tools.benchmark.report import figure
from tools.benchmark.rows import GRADIENT_OPS, OPS, REAL

ROOT = Path(__file__).resolve().parents[2]
RESULTS = Path("docs", "results")
PLOT = RESULTS / "speedup.svg"

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PEERS = {"numpy": "NumPy", "torch": "PyTorch", "jax": "JAX", "cupy": "CuPy"}
_SIZES = {"To n = 32": (1, 32), "64 and 128": (33, 128), "From 256": (129, math.inf)}


def _mean(chosen: Iterable[Gain]) -> str:
    return figure(statistics.geometric_mean(gain.speedup for gain in chosen))


def _headline(every: Sequence[Gain]) -> str:
    """One mean over all operations would be little but the peers' slow SVD and eig."""
    forward = [gain for gain in every if gain.row.op in OPS]
    main = [gain for gain in forward if gain.is_main]
    lines = [["", *(f"`{op}`" for op in OPS)], ["---"] + ["--:"] * len(OPS)]
    for name in dict.fromkeys(gain.hardware for gain in main):
        cells = ([g for g in main if (g.hardware, g.row.op) == (name, op)] for op in OPS)
        lines.append([name, *(_mean(each) if each else "-" for each in cells)])
    losses = sum(gain.speedup < 1 for gain in forward)
    verdict = f"Of the {len(forward)} cases that have a peer, {losses} are slower than one."
    return f"{report.table(lines)}\n\n{verdict}"


def _summary(every: Sequence[Gain]) -> str:
    def cell(chosen: Sequence[Gain]) -> str:
        if not chosen:
            return "-"
        speedups = [gain.speedup for gain in chosen]
        return f"{_mean(chosen)} ({figure(min(speedups))} to {figure(max(speedups))})"

    batched = [gain for gain in every if gain.row.op in OPS and gain.row.batch > 1]
    runs = {gain.run: ", ".join([gain.hardware, *gain.run.split("-")[1:]]) for gain in batched}
    lines = [["Operation", *runs.values()], ["---"] + ["--:"] * len(runs)]
    for op in OPS:
        cells = (cell([g for g in batched if (g.run, g.row.op) == (run, op)]) for run in runs)
        lines.append([f"`{op}`", *cells])
    return report.table(lines)


def _cells(gain: Gain) -> list[str]:
    name = f"`{gain.row.function}`" + (" and its gradient" if gain.row.op in GRADIENT_OPS else "")
    return [gain.hardware, name, report.shape(gain.row), gain.row.dtype, figure(gain.ours_ms)]


def _listing(chosen: Sequence[Gain]) -> str:
    header = ["On", "Operation", "Batch x m x n", "dtype", "Ours, ms", "Fastest peer, ms"]
    lines = [[*header, "Speed-up"], ["---"] * 4 + ["--:"] * 3]
    lines += [
        [*_cells(gain), f"{_PEERS[gain.peer]} {figure(gain.peer_ms)}", figure(gain.speedup)]
        for gain in chosen
    ]
    return report.table(lines) if chosen else "The results have no such row."


def _floors(every: Sequence[Gain]) -> str:
    """Our time over the floor, on the main batches of an H100."""
    main = [gain for gain in every if gain.is_main and gain.run == "h100" and gain.row.op in OPS]

    def cell(op: str, low: int, high: float) -> str:
        chosen = [gain for gain in main if gain.row.op == op and low <= gain.row.n <= high]
        ratios = ([g.ours_ms / floor_ms(g.row) for g in chosen if g.row.dtype == t] for t in REAL)
        return " / ".join(figure(statistics.geometric_mean(x) if x else None) for x in ratios)

    lines = [["Operation", *_SIZES], ["---"] + ["--:"] * len(_SIZES)]
    lines += [[f"`{op}`", *(cell(op, *each) for each in _SIZES.values())] for op in OPS]
    return report.table(lines)


def _misses(every: Sequence[Gain]) -> str:
    """The rows past a limit in ms, or short of a gain. Those that lose are listed as losses."""
    header = ["On", "Operation", "Batch x m x n", "dtype", "Ours, ms", "Speed-up", "Target"]
    lines = [
        [*_cells(gain), figure(gain.speedup), gain.row.target]
        for gain in every
        if 0 < gain.row.limit < gain.ours_ms or 1 <= gain.speedup < gain.row.must
    ]
    return report.table([header, ["---"] * 4 + ["--:"] * 3, *lines])


#: What a page gets between ``<!-- generated: NAME -->`` and ``<!-- end -->``.
_BLOCKS: dict[str, Callable[[Sequence[Gain]], str]] = {
    "headline": _headline,
    "summary": _summary,
    "floors": _floors,
    "misses": _misses,
    "losses": lambda every: _listing([gain for gain in every if gain.speedup < 1]),
    "gradients": lambda every: _listing([gain for gain in every if gain.row.op in GRADIENT_OPS]),
}


def _texts(root: Path, every: Sequence[Gain]) -> dict[Path, str]:
    """What each table and page should hold."""
    inside = [json.loads(_read(path)) for path in sorted(root.glob(f"{RESULTS}/frameworks/*.json"))]
    blocks = _BLOCKS | {"frameworks": lambda _: frameworks.table(inside)}

    def fill(found: re.Match[str]) -> str:
        if found[2] not in blocks:
            raise ValueError(f"no block is called {found[2]!r}; there are {', '.join(blocks)}")
        return f"{found[1]}\n{blocks[found[2]](every)}\n\n{found[3]}"

    pages = [root / "README.md", *sorted(root.glob("docs/*.md"))]
    return {page: _BLOCK.sub(fill, _read(page)) for page in pages} | {
        path.with_suffix(".md"): report.markdown(results.load([path]))
        for path in sorted((root / RESULTS).glob("*.json"))
    }


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def stale(root: Path = ROOT) -> list[Path]:
    """List the files that disagree with the results. This needs no Matplotlib."""
    every = gains.read(root / RESULTS)
    paths = [path for path, text in _texts(root, every).items() if _read(path) != text]
    return paths if plot.fingerprint(every) in _read(root / PLOT) else [*paths, root / PLOT]


def update(root: Path = ROOT) -> list[Path]:
    """Write the files that change, and list them."""
    every = gains.read(root / RESULTS)
    texts = _texts(root, every) | {root / PLOT: plot.svg(every)}
    changed = [path for path, text in texts.items() if _read(path) != text]
    for path in changed:
        path.write_text(texts[path], encoding="utf-8")
    return changed


def main(argv: Sequence[str] | None = None) -> None:
    """Update the checkout, and say what changed."""
    parser = argparse.ArgumentParser(prog="tools/run figures", description=__doc__)
    parser.parse_args(argv)
    try:
        changed = update()
    except (ValueError, OSError) as error:
        parser.error(str(error))
    print("\n".join(f"Wrote {path.relative_to(ROOT)}" for path in changed) or "All is up to date.")


if __name__ == "__main__":
    main()
