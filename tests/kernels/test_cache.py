"""Nothing that happens to the cache costs more than a recompile."""

import multiprocessing

import pytest

from dynload import LoadError
from solvers.kernels.gpu import cache
from solvers.runtime import CompileError
from solvers.runtime.nvrtc import Nvrtc
from tests.kernels.offline import require_nvrtc


class Compiler:
    def __init__(self, identity="one"):
        self.identity, self.compiled = identity, 0

    def compile(self, source):
        self.compiled += 1
        return f"{self.identity} made {source};".encode() * 5000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SOLVERS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_key_is_the_source_and_the_compilers_identity():
    one, other = Compiler(), Compiler("other")
    for _ in range(2):
        for compiler in (one, other):
            for source in "ab":
                expected = Compiler(compiler.identity).compile(source)
                assert cache.compiled(compiler, "kernel", source) == expected
    assert (one.compiled, other.compiled) == (2, 2)


def test_an_nvrtc_too_new_for_the_driver_or_the_gpu_names_the_extra():
    require_nvrtc()
    with pytest.raises(LoadError, match=r"driver for CUDA 11 cannot run.*\[cuda12\]"):
        Nvrtc(90, driver_release=11).compile("")
    with pytest.raises(CompileError, match=r"compute capability 3\.0.*\[cuda12\]"):
        Nvrtc(30).compile("")
    with pytest.raises(CompileError, match=r"(?s)NVRTC_ERROR_COMPILATION.*nonsense"):
        Nvrtc(90, driver_release=99).compile("nonsense x;")


def test_nvrtcs_identity_has_its_version_options_and_architecture():
    require_nvrtc()
    identities = [Nvrtc(90).identity, Nvrtc(80).identity, Nvrtc(90, "-lineinfo").identity]
    assert len(set(identities)) == 3
    assert identities[0].startswith(("NVRTC 12.", "NVRTC 13."))
    assert "compute_" in Nvrtc(990).identity  # A GPU of the future gets PTX.


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:20], lambda b: b[:-1], lambda b: b[:99] + b"?" + b[100:]],
)
def test_a_damaged_file_is_replaced(folder, damage):
    compiler = Compiler()
    right = cache.compiled(compiler, "kernel", "a")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [cache.compiled(compiler, "kernel", "a") for _ in range(2)] == [right, right]
    assert compiler.compiled == 2


def test_a_file_under_another_kernels_name_is_not_used(folder):
    right = [cache.compiled(Compiler(), "kernel", source) for source in "ab"]
    first, second = folder.iterdir()
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert [cache.compiled(Compiler(), "kernel", source) for source in "ab"] == right


def test_a_cache_that_cannot_be_written(folder):
    right = cache.compiled(Compiler(), "kernel", "a")
    (file,) = folder.iterdir()
    file.unlink()
    file.mkdir()
    assert cache.compiled(Compiler(), "kernel", "a") == right
    assert list(folder.iterdir()) == [file]
    file.rmdir()
    folder.rmdir()
    folder.touch()
    assert cache.compiled(Compiler(), "kernel", "a") == right


def fill(_):
    sources = [str(i) for i in range(50)]
    return all(cache.compiled(Compiler(), "kernel", s) == Compiler().compile(s) for s in sources)


def test_several_processes_fill_it_at_once(folder):
    with multiprocessing.get_context("spawn").Pool(4) as pool:
        assert all(pool.map(fill, range(4), chunksize=1))
    assert [file.suffix for file in folder.iterdir()] == [".bin"] * 50
