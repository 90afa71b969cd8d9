import os
import subprocess
import sys

import numpy as np
import pytest

import solvers
from solvers.__main__ import main
from solvers.kernels.gpu import launch, passes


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


def test_doctor_notices_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(solvers, "solve", lambda a, b: np.full(b.shape, np.nan))
    assert main(["doctor"]) == 1
    assert "WRONG" in capsys.readouterr().out


@pytest.mark.targets("emulated", "cuda")
def test_precompile_spares_a_later_process_the_compiler(ctx, tmp_path, monkeypatch, capsys):
    def forget_loaded_kernels():
        launch._function.cache_clear()
        passes._launch.cache_clear()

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


def test_precompile_refuses_what_it_cannot_do(capsys):
    with pytest.raises(SystemExit):
        main(["precompile", "svd:1x2x2"])
    assert "is not like qr:1000x8x8" in capsys.readouterr().err
    assert main(["precompile", "eigh:1x2x3", "--device", "cpu"]) == 1
    assert "square" in capsys.readouterr().err
