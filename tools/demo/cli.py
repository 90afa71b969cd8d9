"""Find a normal, a plane and a rotation for the patches of a stereo disparity map."""

import argparse
import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data

import solvers
from tools.demo import agreement, pictures
from tools.demo.geometry import MOTORCYCLE, WIDTH, Array, Windows, random_rotations
from tools.device import HELP, choose_device
from tools.timing import measure

_BUDGET = 0.2


def main(argv: Sequence[str] | None = None) -> int:
    """Run the demo and return the exit status: 1 if a result disagrees with NumPy's."""
    parser = argparse.ArgumentParser(prog="tools/run demo", description=__doc__)
    parser.add_argument("--device", help=HELP)
    parser.add_argument(
        "--output", type=Path, default=Path("output"), metavar="FOLDER", help="default: output"
    )
    options = parser.parse_args(argv)
    try:
        device = choose_device(options.device)
        options.output.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    photo, _, disparity = skimage.data.stereo_motorcycle()
    return run(device, photo, disparity, options.output)


def run(device: str, photo: Array, disparity: Array, folder: Path) -> int:
    """Compute, compare, print and draw."""
    windows = Windows(disparity, MOTORCYCLE)
    print(f"Device: {device}")
    print(
        f"Data:   {np.isfinite(disparity).sum():,} points, of which {len(windows.counts):,} "
        f"have enough of a {WIDTH} x {WIDTH} window on their own surface"
    )

    covariances = windows.covariances()
    print("\nNormals, from the covariance of each window's points")
    (_, vectors), normals_agree = _compare(
        device, solvers.eigh, np.linalg.eigh, [covariances], agreement.of_eigh
    )
    print("\nA least-squares plane through each window (NumPy: qr, then solve)")
    (solution, squares, *_), planes_agree = _compare(
        device, solvers.lstsq, agreement.numpy_lstsq, windows.plane_equations(), agreement.of_lstsq
    )
    print("\nThe known turn of every fourth window, however flat (NumPy: svd, then a product)")
    # Points that turn by R have the covariance R C with their old selves.
    known = random_rotations(len(some := covariances[::4]))
    _, rotations_agree = _compare(
        device,
        solvers.nearest_rotation,
        agreement.numpy_rotation,
        [(known @ some).astype(np.float32)],
        functools.partial(agreement.of_rotations, known),
    )

    paths = pictures.save(
        folder,
        photo,
        windows.mask,
        windows.facing_camera(vectors[..., 0]),
        windows.plane_normals(solution),
        np.sqrt(squares[:, 0] / windows.counts),
    )
    print(f"\nSaved {' and '.join(map(str, paths))}")
    if normals_agree and planes_agree and rotations_agree:
        return 0
    print("The results disagree with NumPy's.", file=sys.stderr)
    return 1


def _compare(
    device: str,
    function: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Sequence[Array],
    judge: Callable[..., agreement.Agreement],
) -> tuple[Sequence[Array], bool]:
    """Time `function` beside NumPy's `reference`; return its result and whether they agree."""
    context = solvers.Context(device)
    shape = " x ".join(map(str, inputs[0].shape))
    _line("call", f"solvers.{function.__name__} on {shape}, {inputs[0].dtype}")
    theirs = measure(lambda: reference(*inputs), _BUDGET)
    with context:
        _line("path", str(solvers.explain(function, *inputs)))
        timings = {"": measure(lambda: function(*inputs), _BUDGET)}
    results: list[Sequence[Array]] = [_as_tuple(timings[""].result)]

    if device != "cpu":
        resident = [context.asarray(x) for x in inputs]

        def on_device() -> Any:
            result = function(*resident)
            context.synchronize()
            return result

        alone = measure(on_device, _BUDGET)
        timings = {" with transfers": timings[""], " with the data on the GPU": alone}
        results.append([x.numpy() for x in _as_tuple(alone.result)])

    _line("NumPy", f"{1e3 * theirs.seconds:.1f} ms")
    for how, timing in timings.items():
        gain = theirs.seconds / timing.seconds
        _line("solvers", f"{1e3 * timing.seconds:.2f} ms{how}, {gain:.1f} times NumPy's speed")
    verdicts = [judge(inputs, result, theirs.result) for result in results]
    worst = max(verdicts, key=lambda verdict: (not verdict.holds, verdict.ratio))
    _line("agreement" if worst.holds else "DISAGREES", worst.description)
    _line("", f"worst difference {worst.ratio:.1f} units of rounding, limit {agreement.LIMIT}")
    return results[0], worst.holds


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _line(label: str, text: str) -> None:
    print(f"  {label:<10} {text}", flush=True)
