"""The demo's geometry on planes that are known, and its verdict on results that are wrong."""

import numpy as np
import pytest

import solvers
from tools.demo import agreement
from tools.demo.geometry import MOTORCYCLE, Windows, random_rotations

NEAR, FAR = np.array([0.6, 0, -0.8]), np.array([0, -0.28, -0.96])


def plane(normal, distance):
    """The disparity of the points p with normal . p = -distance."""
    v, u = np.indices((30, 40))
    camera = MOTORCYCLE
    rays = np.stack([u - camera.cx, v - camera.cy, np.full(u.shape, camera.focal)], axis=-1)
    return -camera.baseline * (rays @ normal) / distance - camera.offset


@pytest.fixture
def disparity():
    """Two planes that meet in a step, with holes, and a one-pixel wire in front."""
    disparity = np.where(np.arange(40) < 20, plane(NEAR, 2000), plane(FAR, 4000))
    disparity[5, 5:8], disparity[20, 30], disparity[25, :] = np.inf, np.nan, 200
    return disparity


@pytest.fixture
def cli():
    pytest.importorskip("skimage")
    from tools.demo import cli

    return cli


def test_both_methods_find_the_planes_up_to_edges_and_holes(disparity):
    windows = Windows(disparity, MOTORCYCLE)
    assert np.array_equal(windows.mask, np.isfinite(disparity) & (disparity != 200))
    exact = np.where(np.nonzero(windows.mask)[1][:, None] < 20, NEAR, FAR)
    _, vectors = solvers.eigh(windows.covariances())
    np.testing.assert_allclose(windows.facing_camera(vectors[..., 0]), exact, atol=1e-5)
    solution = solvers.lstsq(*windows.plane_equations()).solution
    np.testing.assert_allclose(windows.plane_normals(solution), exact, atol=1e-5)


@pytest.mark.parametrize("damage", [1e-4, np.nan])
@pytest.mark.parametrize("output", [0, 1])
def test_one_damaged_window_breaks_the_agreement(disparity, output, damage):
    windows = Windows(disparity, MOTORCYCLE)
    for function, reference, judge, inputs in [
        (solvers.eigh, np.linalg.eigh, agreement.of_eigh, [windows.covariances()]),
        (solvers.lstsq, agreement.numpy_lstsq, agreement.of_lstsq, windows.plane_equations()),
    ]:
        ours, theirs = function(*inputs), reference(*inputs)
        assert judge(inputs, ours, theirs).holds
        ours[output][-1] += damage * max(1, abs(ours[output][-1]).max())
        assert not judge(inputs, ours, theirs).holds


def test_planar_windows_give_their_rotations_and_a_reflection_does_not_pass(disparity):
    covariances = Windows(disparity, MOTORCYCLE).covariances()
    known = random_rotations(len(covariances))
    a = np.float32(known @ covariances)
    ours, theirs = solvers.nearest_rotation(a), agreement.numpy_rotation(a)
    np.testing.assert_allclose(ours, known, atol=1e-5)
    assert agreement.of_rotations(known, [a], [ours], theirs).holds
    assert not agreement.of_rotations(known, [a], [solvers.polar(a).u], theirs).holds


def test_disagreement_is_the_exit_status(cli, disparity, tmp_path, monkeypatch, capsys):
    eigh, photo = solvers.eigh, np.zeros((30, 40, 3), np.uint8)
    monkeypatch.setattr(cli, "_BUDGET", 0)
    assert cli.run("cpu", photo, disparity, tmp_path) == 0
    monkeypatch.setattr(solvers, "explain", lambda *arguments: "")
    monkeypatch.setattr(solvers, "eigh", lambda a: eigh(-a))
    assert cli.run("cpu", photo, disparity, tmp_path) == 1
    assert "DISAGREES" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.targets("emulated")
def test_a_gpu_is_timed_with_and_without_transfers(cli, ctx, disparity, tmp_path, capsys):
    assert cli.run(ctx.device, np.zeros((8, 8, 3), np.uint8), disparity[:8, :8], tmp_path) == 0
    output = capsys.readouterr().out
    assert output.count("with transfers") == output.count("with the data on the GPU") == 3


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_motorcycle(cli, device, tmp_path, monkeypatch, capsys):
    from PIL import Image

    monkeypatch.setattr(cli, "_BUDGET", 0)
    assert cli.main(["--device", device, "--output", str(tmp_path)]) == 0
    assert "343,274 points" in capsys.readouterr().out
    with Image.open(tmp_path / "normals.png") as picture:
        floor = np.asarray(picture)[470:490, 100:300]
    assert np.median(floor[..., 1]) > 245, "the floor's normal points up, which is green"


def test_an_unknown_device_is_refused(cli, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["--device", "tpu"])
    assert "'tpu' is not a device" in capsys.readouterr().err
