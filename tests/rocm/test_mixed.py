"""Both vendors and the CPU in one process."""

import shutil

import pytest

from tests.emulation import CXX

pytestmark = pytest.mark.skipif(not shutil.which(CXX), reason="the stand-in needs a C++ compiler")


@pytest.mark.slow
def test_two_stand_ins_and_the_cpu(python):
    solved, _ = python("-m", "tests.rocm.mixed", "rocm:0", "rocm:1", "cpu")
    assert solved == "72"


@pytest.mark.gpu
def test_cuda_two_stand_ins_and_the_cpu(python):
    assert python("-m", "tests.rocm.mixed", "cuda:0", "rocm:0", "rocm:1", "cpu") == ["96", "cuda:0"]
