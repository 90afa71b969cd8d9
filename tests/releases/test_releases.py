"""What worked with a release still works. A release's files here are never edited.

`NAME.samples` holds that commit's manual's samples, each after a line with its fence's language.
`NAME.pickle` was written by it, and holds results and errors beside their contents as plain lists.
"""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import dynload
import solvers
from tests.test_docs import A_GPU, run_sample

FOLDER = Path(__file__).parent
#: This matrix has rank 1, so its second reflector is made of rounding errors. NumPy's differ from
#: one processor to the next, and the release itself disagrees with them on some.
NOISE = 'np.allclose(np.linalg.qr(a, "raw")[0].mT, solvers.geqrf(a).h)'
FIRST_REFLECTOR = 'np.allclose(np.linalg.qr(a, "raw")[0][0], solvers.geqrf(a).h[:, 0])'


def samples(names_a_gpu):
    for path in sorted(FOLDER.glob("*.samples")):
        blocks = re.findall(r"^# (\S+) (pycon.*)\n((?s:.*?))(?=^# |\Z)", path.read_text(), re.M)
        assert blocks
        for place, language, text in blocks:
            if bool(A_GPU.search(text)) == names_a_gpu:
                marks = [pytest.mark.gpu] if language == "pycon gpu" else []
                yield pytest.param(text, id=f"{path.stem}-{place}", marks=marks)


@pytest.mark.parametrize("text", list(samples(names_a_gpu=False)))
def test_sample(text, tmp_path):
    run_sample(text.replace(NOISE, FIRST_REFLECTOR), tmp_path)


@pytest.mark.targets("emulated", "cuda")
@pytest.mark.parametrize("text", list(samples(names_a_gpu=True)))
def test_sample_on_a_gpu(text, ctx, tmp_path):
    run_sample(A_GPU.sub(ctx.device, text), tmp_path)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pickle")), ids=lambda path: path.stem)
def test_pickles_load_whole(path):
    stored, a = pickle.loads(path.read_bytes()), np.eye(2)
    results = (solvers.qr(a), solvers.eigh(a), solvers.lstsq(a, a), solvers.lu_factor(a))
    errors = {solvers.LinAlgError, dynload.StatusError, dynload.LoadError}
    assert {type(x) for x, *_ in stored} == {*map(type, (*results, solvers.geqrf(a))), *errors}
    for thing, text, fields in stored:
        assert {name: np.asarray(getattr(thing, name)).tolist() for name in fields} == fields
        assert text is None or str(thing) == text
