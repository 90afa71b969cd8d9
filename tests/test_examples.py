"""The examples run. Each checks its own result."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
NEEDS = {"kalman_bank": "torch", "train_through_qr": "torch"}
#: Those that choose a GPU when there is one are worth running there too.
ON_GPU = ["kalman_bank", "own_tensor", "raw_cusolver", "train_through_qr"]
ANYWHERE = sorted({path.stem for path in EXAMPLES.glob("*.py")} - {"raw_cusolver"})


@pytest.mark.parametrize(
    "name",
    [*ANYWHERE, *(pytest.param(name, id=f"{name}-gpu", marks=pytest.mark.gpu) for name in ON_GPU)],
)
def test_example(name, capsys):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert capsys.readouterr().out
