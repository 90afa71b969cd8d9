"""The benchmark's command line."""

import argparse
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from tools.benchmark import arrays, machine, report, results, rows
from tools.benchmark.peers import DEFAULT_PEERS, PEERS, Peer
from tools.benchmark.runner import Runner, describe
from tools.benchmark.warm import warm
from tools.device import HELP, choose_device

_BUDGET = {"gpu": 0.08, "cpu": 0.25}
_SUITES = {"targets": rows.targets, "between": rows.between, "gradients": rows.gradients}

_EXAMPLES = """\
examples:
  tools/run bench --op qr solve --size :128 --dtype float32
  tools/run bench --suite targets between --warm --output all.json
  tools/run bench --shape lstsq:1000x50x6x20 eigh:100x33x33 --dtype complex64
  tools/run bench --baseline all.json         # time ours alone, against the peers' earlier times
  tools/run bench --report all.json           # print the table again

The exit status is 1 if one of our calls fails or is wrong. A missed target is only shown."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/run bench",
        description="Time solvers beside the libraries that are installed, and check its results.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument_group("rows").add_argument
    add("--suite", nargs="+", choices=_SUITES, help="default: targets, unless --shape is given")
    add("--shape", nargs="+", default=[], metavar="OP:BATCHxMxN[xNRHS]", help="further rows")
    add("--op", nargs="+", choices=rows.OPS, default=rows.OPS, help="keep these operations")
    add("--size", default=":", metavar="LOW:HIGH", help="keep rows with max(m, n) in this range")
    dtypes = rows.REAL + rows.COMPLEX
    add("--dtype", nargs="+", choices=dtypes, default=[], help="run every shape in these dtypes")
    add("--list", action="store_true", help="print the chosen rows and stop")
    add = parser.add_argument_group("measurement").add_argument
    add("--device", help=HELP)
    add("--peers", nargs="*", choices=PEERS, help="default: those installed; none with --baseline")
    add("--baseline", nargs="+", type=Path, default=[], metavar="JSON", help="earlier peer times")
    add("--arrays", choices=arrays.KINDS, help="what ours is called on")
    add("--budget", type=float, metavar="SECONDS", help=f"for each measurement; default {_BUDGET}")
    add("--warm", action="store_true", help="first compile our kernels, on all cores")
    add = parser.add_argument_group("results").add_argument
    add(
        "--output",
        type=Path,
        metavar="JSON",
        help="rewritten after each row, with the table beside it as .md; "
        "default: output/benchmark-TIME.json",
    )
    add("--report", nargs="+", type=Path, metavar="JSON", help="merge and print earlier results")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the benchmark and return the exit status."""
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        if options.report:
            print(report.markdown(results.load(options.report)), end="")
            return 0
        device = choose_device(options.device)
        chosen = _rows(options, _kind(device))
        if options.list:
            print("\n".join(f"{row}  must {row.target}" for row in chosen))
            return 0
        if options.budget is not None and not 0 <= options.budget < float("inf"):
            raise ValueError("--budget is a number of seconds, 0 or more")
        run = results.Results(machine.describe(device))
        baseline = _baseline(options.baseline, run)
        output = _output(options)
        if options.warm:
            warm(device, chosen)
        runner = _runner(options, device)
        if runner.home.name != "torch" and any(row.op in rows.GRADIENT_OPS for row in chosen):
            raise ValueError("a backward pass is timed in PyTorch: use --arrays torch")
    except (ValueError, OSError) as error:
        parser.error(str(error))

    run.machine["arrays"] = runner.home.name
    run.machine["versions"] |= {name: peer.version for name, peer in runner.peers.items()}
    finished = _measure(runner, chosen, run, baseline, output)
    # A terminal gets the whole table; a log has had each row once already.
    print(report.markdown(run) if sys.stdout.isatty() else report.summary(run))
    print(f"Saved {output} and {output.with_suffix('.md')}")
    right = all(run.verdict(row) not in ("WRONG", "FAILED") for row in run.records)
    return 0 if finished and right else 1


def _kind(device: str) -> str:
    return "cpu" if device == "cpu" else "gpu"


def _rows(options: argparse.Namespace, kind: str) -> list[rows.Row]:
    suites = options.suite or ([] if options.shape else ["targets"])
    listed = [row for suite in suites for row in _SUITES[suite](kind, options.dtype)]
    listed += [row for text in options.shape for row in rows.parse_shape(text, kind, options.dtype)]
    low, high = rows.parse_sizes(options.size)
    chosen = [row for row in listed if low <= max(row.m, row.n) <= high]
    chosen = [row for row in chosen if row.function in options.op]
    if not chosen:
        raise ValueError("no row passes these filters: drop one, or give a --shape of your own")
    return list(dict.fromkeys(chosen))


def _baseline(paths: Sequence[Path], run: results.Results) -> results.Results:
    baseline = results.load(paths)
    if paths:
        here, there = run.machine["hardware"], baseline.machine["hardware"]
        if here != there:
            # Still worth having while tuning, so long as no table hides it.
            run.machine["hardware"] = f"{here} (earlier times: {there})"
            _say(f"WARNING: the baseline is from {there}, and this is {here}")
        run.machine["versions"] = baseline.machine["versions"] | run.machine["versions"]
    return baseline


def _output(options: argparse.Namespace) -> Path:
    output: Path = options.output or Path(time.strftime("output/benchmark-%Y%m%d-%H%M%S.json"))
    if output.suffix != ".json":
        raise ValueError(f"--output names a .json file; got {output}")
    if output.resolve() in [path.resolve() for path in options.baseline]:
        raise ValueError("--output would overwrite the baseline: name another file")
    output.parent.mkdir(parents=True, exist_ok=True)
    return output


def _runner(options: argparse.Namespace, device: str) -> Runner:
    # Host arrays would follow this variable to another device.
    os.environ.pop("SOLVERS_DEVICE", None)
    names = options.peers
    if names is None:
        names = [] if options.baseline else DEFAULT_PEERS[_kind(device)]
    peers: dict[str, Peer] = {}
    for name in names:
        try:
            peers[name] = PEERS[name](device)
        except Exception as error:
            why = describe(error)
            if isinstance(error, ModuleNotFoundError):
                why += f"; install it for {sys.executable}"
            if options.peers:
                raise ValueError(f"cannot use {name}: {why}") from error
            _say(f"{name} is left out: {why}")
    try:
        home = arrays.choose(device, options.arrays)
    except (ImportError, RuntimeError) as error:
        raise ValueError(f"cannot make {options.arrays} arrays: {describe(error)}") from error
    budget = _BUDGET[_kind(device)] if options.budget is None else options.budget
    return Runner(device, home, peers, budget)


def _measure(
    runner: Runner,
    chosen: Sequence[rows.Row],
    run: results.Results,
    baseline: results.Results,
    output: Path,
) -> bool:
    """Measure and save row by row, and say whether the device lasted to the end."""
    _say(f"{len(chosen)} rows on {run.machine['hardware']}, in ms")
    start = time.perf_counter()
    for done, row in enumerate(chosen, 1):
        run.records[row] = results.with_earlier_peers(runner.run(row), baseline.records.get(row))
        run.save(output)
        output.with_suffix(".md").write_text(report.markdown(run))
        _say(
            f"[{done}/{len(chosen)} {time.perf_counter() - start:.0f}s] {report.progress(run, row)}"
        )
        try:
            runner.home.synchronize()
            runner.home.release()
        except Exception as error:
            _say(f"Stopping, as {row} left the device unusable: {describe(error)}")
            return False
    return True


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
