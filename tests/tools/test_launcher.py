"""tools/run and its virtual environment, on a toy project and a folder of toy wheels."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tools import environment, launcher

PROJECT = """
[project]
dependencies = ["toy-base"]
optional-dependencies = {{ cuda12 = ["toy-gpu"], cuda13 = ["toy-gpu"] }}
[dependency-groups]
demo = ["toy-demo=={version}"]
"""

DRIVER = """
int cuInit(unsigned flags) { return STATUS; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  int capability = device ? SECOND : 90;
  *value = attribute == 75 ? capability / 10 : attribute == 76 ? capability % 10 : -1;
  return 0;
}
"""


def write_wheel(folder, name, version):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"version = {version}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.mark.slow
def test_a_command_installs_on_first_use_and_when_its_needs_change(tmp_path):
    tools, wheels = tmp_path / "project" / "tools", tmp_path / "wheels"
    tools.mkdir(parents=True)
    wheels.mkdir()
    for name in ("run", "__init__.py", "launcher.py", "environment.py"):
        shutil.copy(environment.ROOT / "tools" / name, tools)
    (tools.parent / "dynload").symlink_to(environment.ROOT / "dynload")
    (tools / "demo.py").write_text(
        "import sys, toy_base, toy_demo; print(toy_demo.version, *sys.argv[1:]); sys.exit(7)"
    )
    for name, version in [("toy_base", 1), ("toy_gpu", 1), ("toy_demo", 1), ("toy_demo", 2)]:
        write_wheel(wheels, name, version)

    def demo(version):
        (tools.parent / "pyproject.toml").write_text(PROJECT.format(version=version))
        offline = {**os.environ, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
        command = [sys.executable, tools / "run", "demo", "--flag"]
        return subprocess.run(command, env=offline, cwd=tmp_path, capture_output=True, text=True)

    first = demo(1)
    assert (first.returncode, first.stdout) == (7, "1 --flag\n"), first.stderr
    again = demo(1)
    assert (again.stdout, again.stderr) == ("1 --flag\n", "")
    unavailable = demo(3)
    assert unavailable.returncode == 1
    assert "python -m tools.demo" in unavailable.stderr
    assert "Traceback" not in unavailable.stderr
    assert demo(2).stdout == "2 --flag\n"


@pytest.mark.parametrize(
    ("status", "version", "second_gpu", "extra"),
    [
        (0, 13000, 75, "cuda13"),
        (0, 13000, 70, "cuda12"),
        (0, 12080, 90, "cuda12"),
        (0, 11080, 90, None),
        (100, 13000, 90, None),
    ],
)
def test_the_extra_suits_the_driver_and_every_gpu(tmp_path, status, version, second_gpu, extra):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    library = str(tmp_path / "driver.so")
    values = [f"-DSTATUS={status}", f"-DVERSION={version}", f"-DSECOND={second_gpu}"]
    command = ["gcc", "-shared", "-fPIC", *values, "-xc", "-", "-o", library]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    assert environment.cuda_extra(library) == extra


def test_no_driver_means_no_extra(tmp_path):
    assert environment.cuda_extra(str(tmp_path / "absent.so")) is None


def test_needs_come_from_pyproject():
    needs = environment.needs(environment.ROOT, ["demo", "test"], "cuda12")
    assert set(needs["demo"]) < set(needs["test"])
    assert any(line.startswith("cuda-bindings>=12") for line in needs["gpu"])
    with pytest.raises(environment.SetupError, match="no group 'docs'"):
        environment.needs(environment.ROOT, ["docs"], None)


def test_the_arguments_of_test_go_to_pytest():
    arguments = ["-x", "--quick", "tests/tools"]
    command = launcher.parse(["test", *arguments])
    assert command == ("pytest", [*launcher.ON_EVERY_CORE, *arguments], ["test"])


@pytest.mark.parametrize("argv", [[], ["tset"]])
def test_an_unknown_command_shows_the_usage(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        launcher.parse(argv)
    assert "tools/run demo" in capsys.readouterr().err
