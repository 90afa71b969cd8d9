"""The plot of speed-up against size: a panel for each operation on each machine."""

import hashlib
import io
import math
import re
from collections.abc import Sequence
from typing import Any

from tools.benchmark.gains import Gain
from tools.benchmark.rows import OPS

# The background is left clear, and each colour has enough contrast on white and on black.
_INK, _SINGLE, _DOUBLE, _LOSS = "#7d8590", "#2f81f7", "#c98500", "#f0384a"
_PRECISIONS = {_SINGLE: ("float32", "complex64"), _DOUBLE: ("float64", "complex128")}
_MAIN = {"marker": "o", "markersize": 3.5, "linewidth": 1.5}
_OTHER = {"marker": "o", "markersize": 3.2, "linewidth": 0, "markeredgewidth": 0, "alpha": 0.5}
_LONE = {"marker": "D", "markersize": 4.2, "linewidth": 0, "markerfacecolor": "none"}
_LOST = {"marker": "v", "markersize": 6, "linewidth": 0, "markeredgewidth": 0}
_COLUMNS = 6
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "speedup",  # Otherwise the identifiers are random.
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial"],  # The first comes with Matplotlib.
    "font.size": 10,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK),
}


def fingerprint(gains: Sequence[Gain]) -> str:
    """What ties a picture to its data. The SVG's own bytes change with Matplotlib's release."""
    text = "\n".join(f"{gain.run} {gain.row} {gain.speedup:.6g}" for gain in gains)
    return f"data {hashlib.sha256(text.encode()).hexdigest()[:16]}"


def svg(gains: Sequence[Gain]) -> str:
    """Draw every row without a gradient."""
    import matplotlib.style

    metadata = {"Description": fingerprint(gains), "Date": None, "Creator": None}
    with matplotlib.style.context(["default", _STYLE]):
        file = io.StringIO()
        draw(gains).savefig(file, format="svg", transparent=True, metadata=metadata)
    short = re.sub(r"(\.\d\d)\d{3,}", r"\1", file.getvalue())
    return "".join(line.strip() + "\n" for line in short.splitlines())


def draw(gains: Sequence[Gain]) -> Any:
    """Make the Matplotlib figure."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    strips = [
        (hardware, ops, own)
        for hardware in dict.fromkeys(gain.hardware for gain in gains)
        for ops in (OPS[:_COLUMNS], OPS[_COLUMNS:])
        if (own := [gain for gain in gains if gain.hardware == hardware and gain.row.op in ops])
    ]
    limits = [
        (min(0.5, *(g.speedup for g in own)) / 1.5, max(2, *(g.speedup for g in own)) * 1.5)
        for *_, own in strips
    ]
    # A factor of ten is as tall in one strip as in another.
    heights = [math.log10(high / low) for low, high in limits]
    figure = Figure(figsize=(11, 2.4 + 0.36 * sum(heights)), layout="constrained")
    grid = figure.subplots(
        len(strips), _COLUMNS, sharex=True, sharey="row", squeeze=False, height_ratios=heights
    )
    for panels, (hardware, ops, own), limit in zip(grid, strips, limits, strict=True):
        timed = [op for op in ops if any(gain.row.op == op for gain in own)]
        for axes, op in zip(panels, timed, strict=False):
            _frame(axes, *limit)
            _marks(axes, [gain for gain in own if gain.row.op == op])
            axes.set_title(op, fontweight="bold", fontsize=11, pad=2)
        for axes in panels[len(timed) :]:
            axes.remove()
        panels[0].set_ylabel(hardware, fontweight="bold", fontsize=11)
    figure.supylabel("Speed-up over the fastest peer", fontsize=10)
    figure.supxlabel("Matrix size: n for n x n, \N{SQUARE ROOT}(mn) for m x n", fontsize=10)
    keys: dict[str, tuple[str, dict[str, Any]]] = {
        "single precision": (_SINGLE, _MAIN),
        "double precision": (_DOUBLE, _MAIN),
        "other batches": (_INK, _OTHER),
        "one matrix": (_INK, _LONE),
        "slower than a peer": (_LOSS, _LOST),
    }
    handles = [Line2D([], [], color=colour, **style) for colour, style in keys.values()]
    figure.legend(
        handles, keys, loc="outside upper center", ncols=5, frameon=False, handletextpad=0.3
    )
    return figure


def _frame(axes: Any, low: float, high: float) -> None:
    axes.loglog()
    axes.minorticks_off()
    sizes, speedups = [3, 32, 256, 4096], [10**k for k in range(7)]
    axes.set_xticks(sizes, map(str, sizes))
    axes.set_yticks(speedups, [f"{each:,}\N{MULTIPLICATION SIGN}" for each in speedups])
    axes.set(xlim=(1.4, 9000), ylim=(low, high), frame_on=False, axisbelow=True)
    axes.tick_params(length=0, labelsize=9, labelbottom=True)
    axes.grid(color=_INK, alpha=0.2, linewidth=0.6)
    axes.axhspan(low, 1, color=_LOSS, alpha=0.1, linewidth=0)
    axes.axhline(1, color=_INK, linewidth=1, zorder=1)


def _marks(axes: Any, gains: Sequence[Gain]) -> None:
    def mark(chosen: Sequence[Gain], colour: str, style: dict[str, Any]) -> None:
        points = sorted((math.sqrt(g.row.m * g.row.n), g.speedup) for g in chosen)
        if points:
            axes.plot(*zip(*points, strict=True), color=colour, clip_on=False, **style)

    # The line joins the square batches, or for an operation that has none, the tall ones.
    main = [gain for gain in gains if gain.is_main]
    joined = [gain for gain in main if gain.row.m == gain.row.n] or main
    apart = [gain for gain in gains if gain not in joined and gain.speedup >= 1]
    for colour, dtypes in _PRECISIONS.items():
        own = [gain for gain in apart if gain.row.dtype in dtypes]
        mark([gain for gain in own if gain.row.batch > 1], colour, _OTHER)
        mark([gain for gain in own if gain.row.batch == 1], colour, _LONE)
        mark([gain for gain in joined if gain.row.dtype in dtypes], colour, _MAIN)
    mark([gain for gain in gains if gain.speedup < 1], _LOSS, _LOST)
