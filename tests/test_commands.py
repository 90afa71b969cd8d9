import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import dynload
import solvers
from solvers.__main__ import main
from solvers.commands import doctor
from solvers.kernels.gpu import launch
from solvers.kernels.gpu.passes import launches


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "solvers", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )


def test_doctor_checks_every_device():
    done = command("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": ok, ") == 2 * len(solvers.devices())
    for word in ("lapack", "cusolver", "cublas", "found by", "cuda"):
        assert word in done.stdout


def test_doctor_explains_a_broken_install(tmp_path):
    (tmp_path / "file").touch()
    done = command(
        "doctor",
        DYNLOAD_LAPACK=str(tmp_path / "absent.so"),
        SOLVERS_CACHE_DIR=str(tmp_path / "file" / "cache"),
        CUDA_VISIBLE_DEVICES="",
    )
    assert (done.returncode, done.stderr) == (1, "")
    for word in ("FAILED", "absent.so", "set SOLVERS_CACHE_DIR"):
        assert word in done.stdout


def test_doctor_is_brief_about_a_library_that_is_simply_absent(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libdamaged.so").write_text("not a library")
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    absent, damaged = (
        doctor._library(dynload.Library(name, [f"lib{name}.so"], "")).splitlines()
        for name in ("absent", "damaged")
    )
    assert (len(absent), len(damaged)) == (2, 3)
    assert "set DYNLOAD_ABSENT" in absent[1]
    assert str(tmp_path) in damaged[1]


@pytest.mark.parametrize(
    ("name", "value", "status", "advice"),
    [
        ("SOLVERS_DEVICE", "nvidia", 1, "Correct SOLVERS_DEVICE"),
        ("SOLVERS_DEVICE", "cuda:99", 1, "Correct SOLVERS_DEVICE"),
        ("SOLVERS_NUM_THREADS", "auto", 1, "positive integer"),
        ("SOLVERS_THREADS", "2", 0, "has no effect"),
    ],
)
def test_doctor_questions_the_environment(monkeypatch, capsys, name, value, status, advice):
    monkeypatch.setenv(name, value)
    assert main(["doctor"]) == status
    report = capsys.readouterr().out
    assert advice in report
    assert report.splitlines()[-1].startswith("Not ready" if status else "Ready on cpu")


def test_doctor_ends_by_saying_that_the_cpu_will_be_slow(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "native", SimpleNamespace(load=lambda: None, describe=str))
    assert main(["doctor"]) == 0
    assert "will be slow" in capsys.readouterr().out.splitlines()[-1]


def test_doctor_notices_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(solvers, "solve", lambda a, b: np.full(b.shape, np.nan))
    assert main(["doctor"]) == 1
    report = capsys.readouterr().out
    assert "WRONG" in report and "report this output" in report


def test_run_says_how_to_name_the_program(capsys):
    with pytest.raises(SystemExit):
        main(["run", "python", "script.py"])
    assert "without 'python' before it" in capsys.readouterr().err


def test_a_device_of_none_is_told_the_choices():
    with pytest.raises(TypeError, match="pass 'cpu', 'gpu'"):
        solvers.Context(None)


@pytest.mark.targets("emulated", "cuda")
def test_precompile_spares_a_later_process_the_compiler(ctx, tmp_path, monkeypatch, capsys):
    def forget_loaded_kernels():
        launch._functions.clear()
        launches._launch.cache_clear()

    monkeypatch.setenv("SOLVERS_CACHE_DIR", str(tmp_path))
    forget_loaded_kernels()
    arguments = ["precompile", "solve:71x2x2x3", "--dtype", "float32", "--device", ctx.device]
    assert main(arguments) == 0
    assert "[1/1] solve of float32 (71, 2, 2)" in capsys.readouterr().out
    assert list(tmp_path.glob("solve*.bin"))

    forget_loaded_kernels()
    monkeypatch.setattr(ctx._engine.runtime.compiler, "compile", pytest.fail)
    a = np.tile(2 * np.eye(2, dtype=np.float32), (73, 1, 1))
    np.testing.assert_array_equal(solvers.solve(a, np.ones((73, 2, 3), np.float32)), 0.5)


@pytest.mark.targets("emulated", "cuda")
def test_precompile_takes_the_definite_functions(ctx, capsys):
    calls = ["cholesky:9x3x3", "cho_solve:9x3x3x2", "solve:9x3x3x2", "det:9x3x3"]
    options = ["--dtype", "float32", "--assume-a", "pos", "--device", ctx.device]
    assert main(["precompile", *calls, *options]) == 0
    report = capsys.readouterr().out
    assert [report.count(kernel) for kernel in ("potrf_", "posv_", "det_")] == [1, 2, 1]


def test_precompile_refuses_what_it_cannot_do(capsys):
    with pytest.raises(SystemExit):
        main(["precompile", "schur:1x2x2"])
    assert "is not like qr:1000x8x8" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["precompile", "--dtype", "float32", "qr:1x2x2"])
    assert "put qr:1x2x2 before --dtype" in capsys.readouterr().err
    assert main(["precompile", "qr:1x2x2", "--device", "cpu"]) == 0
    assert "nothing was cached" in capsys.readouterr().out
    assert main(["precompile", "eigh:1x2x3", "--device", "cpu"]) == 1
    assert "square" in capsys.readouterr().err
