"""The order of the search, and what it says when it fails."""

import pickle
import shutil

import pytest

from dynload import Library, LoadError

# Each step, and where under the test's folder it looks.
STEPS = {
    "DYNLOAD_TOY": "override",
    "already loaded": "loaded",
    "pip wheel": "site/nvidia/toy/lib",
    "conda": "conda/lib",
    "system loader": "system",
    "CUDA_HOME": "cuda/lib64",
    "ROCM_PATH": "rocm/lib",
}


@pytest.fixture
def name(tmp_path):
    """A name for a library that no other test has loaded into this process."""
    return f"toy{abs(hash(tmp_path))}"


def returning(number):
    return f"int which(void) {{ return {number}; }}"


def failure(library):
    with pytest.raises(LoadError) as caught:
        library.which()
    return str(caught.value)


@pytest.mark.parametrize("winner", STEPS)
def test_each_step_beats_all_later_ones(winner, build, python, tmp_path):
    first = list(STEPS).index(winner)
    for number, folder in list(enumerate(STEPS.values()))[first:]:
        build(tmp_path / folder / "libtoy.so.1", returning(number))
    code = f"""
        import ctypes, glob, sys
        from dynload import Library
        sys.path.append("{tmp_path}/site")
        loaded = [ctypes.CDLL(file) for file in glob.glob("{tmp_path}/loaded/*")]
        toy = Library("toy", ["libtoy.so.1"], "int which(void);")
        print(toy.which(), toy.found_by, toy.path)
    """
    output = python(
        code,
        DYNLOAD_TOY=tmp_path / "override" if first == 0 else "",
        CONDA_PREFIX=tmp_path / "conda",
        LD_LIBRARY_PATH=tmp_path / "system",
        CUDA_HOME=tmp_path / "cuda",
        ROCM_PATH=tmp_path / "rocm",
    )
    assert output == f"{first} {winner} {tmp_path / STEPS[winner]}/libtoy.so.1"


@pytest.mark.parametrize("setting", ["root/lib/lib{}.so.1", "root/lib", "root"])
def test_override_is_a_file_a_folder_or_a_prefix(setting, name, build, tmp_path, monkeypatch):
    file = build(tmp_path / f"root/lib/lib{name}.so.1", returning(5))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(f"DYNLOAD_MY_{name.upper()}", setting.format(name))
    toy = Library(f"my-{name}", [f"lib{name}.so"], "int which(void);")
    assert (toy.which(), toy.path) == (5, str(file))


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("missing.so", "No such file"),
        ("empty", "not in"),
        ("text.so", "too short|invalid ELF"),
        ("other.so", "exports none of the routines"),
    ],
)
def test_a_wrong_override_never_falls_through(setting, reason, name, build, tmp_path, monkeypatch):
    good = build(tmp_path / f"lib{name}.so.1", returning(1))
    build(tmp_path / "other.so", "int other;")
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.so").write_text("not a library")
    monkeypatch.setenv("DYNLOAD_TOY", str(tmp_path / setting))
    toy = Library("toy", [good], "int which(void);")
    with pytest.raises(LoadError, match=rf"(?s){setting}.*correct it or unset it") as caught:
        toy.which()
    assert caught.match(reason)
    monkeypatch.delenv("DYNLOAD_TOY")
    assert toy.which() == 1


def test_the_error_lists_every_place_and_the_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    monkeypatch.delenv("ROCM_PATH", raising=False)
    message = failure(Library("absent", ["libabsent.so.3"], "int which(void);"))
    for part in (
        "already loaded: not in this process",
        "pip wheel: ",
        f"{tmp_path}/lib",
        "system loader: libabsent.so.3: cannot open shared object file",
        f"CUDA_HOME: not in {tmp_path}/cuda",
        "ROCM_PATH: not set",
        "set DYNLOAD_ABSENT",
    ):
        assert part in message
    clone = pickle.loads(pickle.dumps(LoadError(message)))
    assert (type(clone), str(clone)) == (LoadError, message)
    assert isinstance(clone, OSError)


def test_a_missing_dependency_is_named_and_a_later_copy_serves(name, build, tmp_path, monkeypatch):
    dependency = build(tmp_path / "gone/libgone.so.7", "int gone;")
    broken = build(tmp_path / f"conda/lib/lib{name}.so.1", returning(1), links=[dependency])
    shutil.rmtree(dependency.parent)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    toy = Library(name, [broken.name], "int which(void);")
    assert f"conda: {broken}: libgone.so.7: cannot open shared object file" in failure(toy)
    build(tmp_path / "rocm/lib" / broken.name, returning(2))
    assert toy.which() == 2


def test_the_newest_version_wins_unless_sonames_say_otherwise(name, build, tmp_path, monkeypatch):
    for version in 9, 10, 4:
        build(tmp_path / f"lib{name}.so.{version}.1", returning(version))
    build(tmp_path / f"lib{name}Lt.so.11", returning(-1))
    monkeypatch.setenv("DYNLOAD_TOY", str(tmp_path))

    def which(*sonames):
        return Library("toy", sonames, "int which(void);").which()

    assert which(f"lib{name}.so") == 10
    assert which(f"lib{name}.so.4", f"lib{name}.so") == 4
    assert which(f"lib{name}L*") == -1
    with pytest.raises(LoadError):
        which(f"lib{name}.so.1")


def test_the_system_loader_finds_a_version_that_is_not_listed(build, python, tmp_path):
    file = build(tmp_path / "libtoy.so.5", returning(5))
    code = """
        from dynload import Library
        print(Library("toy", ["libtoy.so"], "").path, Library("anl", ["libanl.so.*"], "").found_by)
    """
    # libanl comes with glibc, and is known only to the loader's cache.
    assert python(code, LD_LIBRARY_PATH=tmp_path) == f"{file} system loader"


def test_symbols_stay_out_of_the_global_scope(name, build, tmp_path):
    import ctypes

    toy = Library(name, [build(tmp_path / "libtoy.so", f"int {name}(void) {{ return 1; }}")], "")
    assert toy.has(name)
    assert not hasattr(ctypes.CDLL(None), name)
