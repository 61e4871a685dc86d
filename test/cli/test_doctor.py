"""`atres doctor` on broken installs. A library is broken by a module of its name that comes first on the path."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from atres_ros.cli.main import main
from atres_ros.config import Config
from atres_ros.doctor import ros_install
from atres_ros.doctor.models import check_models

ROOT = Path(__file__).parents[2]
SEGMENTER, EMBEDDER = Config().models.segmenter, Config().models.embedder


@pytest.fixture
def no_ros(monkeypatch):
    for name in ("ROS_DISTRO", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shadow(monkeypatch, tmp_path):
    """Writes a file that Python finds before what is installed."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    venv.create(folder := tmp_path_factory.mktemp("bare"), symlinks=True)
    return folder / "bin/python3"


@pytest.fixture
def doctor(capsys):
    """The exit code, and the lines of each subject."""

    def run(*args):
        code, lines = main(["doctor", *map(str, args)]), {}
        for line in capsys.readouterr().out.splitlines()[:-1]:
            lines[subject] = lines.get(subject := line[6:19].strip(), "") + line
        return code, lines

    return run


def installed(name, version):
    return f"{name}-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"


@pytest.mark.slow
def test_a_sound_install_has_no_fault(doctor, no_ros, example):
    code, lines = doctor()
    assert (code, lines["ros"][:4]) == (0, "skip")
    assert all(lines[subject].startswith("ok") for subject in ("packages", "torch", "open3d", "device"))
    assert f"{SEGMENTER} runs" in lines["model"] and f"{EMBEDDER} runs" in lines["model"]


def test_broken_libraries_are_named_with_their_fixes(doctor, no_ros, shadow):
    shadow("torch.py", "import os, signal; os.kill(os.getpid(), signal.SIGKILL)")
    shadow("open3d.py", "import ctypes; ctypes.CDLL('libusb-9.so')")
    shadow(*installed("transformers", "4.1"))
    shadow(*installed("viser", "0.1"))
    shadow("sounddevice.py", "")
    code, lines = doctor()
    assert code == 1
    assert "FAULT packages     transformers is 4.1, not" in lines["packages"]
    assert "crashed" in lines["torch"] and "pytorch.org" in lines["torch"]
    assert "libusb-9.so" in lines["open3d"] and "apt-get install libusb-1.0-0" in lines["open3d"]
    assert "viewer]'" in lines["extras"]
    assert lines["models"].startswith("FAULT")
    assert lines["ros"].startswith("skip") and "not checked" in lines["ros"]


def test_a_torch_that_transformers_turns_off_and_a_spconv_that_crashes(doctor, no_ros, shadow):
    for name, version in (("torch", "2.3.0a0+40ec155e58.nv24.3"), ("spconv_cu120", "2.3.6"), ("numpy", "2.1.0")):
        shadow(*installed(name, version))
    code, lines = doctor("--only", "install")
    assert code == 1
    assert "transformers does not accept torch 2.3" in lines["torch"] and "NVIDIA" in lines["packages"]
    assert lines["spconv"].startswith("FAULT") and "spconv-cu126" in lines["spconv"]


def test_a_models_folder_and_a_device_that_will_not_do(tmp_path):
    (folder := tmp_path / EMBEDDER).mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(b"cut short")
    config = Config().changed({"device": "cuda", "models.folder": str(tmp_path), "checkpoint": str(tmp_path / "run")})
    device, missing, damaged, checkpoint = check_models(config)
    assert device.level == "ok" or "set device to cpu" in device.fix
    assert (missing.level, missing.fix) == ("FAULT", f"atres fetch {tmp_path}")
    assert damaged.level == "FAULT" and damaged.fix.startswith(f"delete {folder};")
    assert checkpoint.level == "FAULT" and "run" in checkpoint.text


def test_it_downloads_nothing(doctor, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    code, lines = doctor("--only", "models", "--device", "cpu")
    assert (code, lines["model"].count("will download"), list(tmp_path.iterdir())) == (0, 2, [])


def test_a_ros_that_this_python_cannot_import(doctor, monkeypatch, shadow):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    shadow("rclpy.py", "import _rclpy_pybind11")
    code, lines = doctor("--only", "graph")
    assert (code, lines["graph"][:4]) == (1, "skip")
    assert "_rclpy_pybind11" in lines["rclpy"] and "--system-site-packages" in lines["rclpy"]


def test_a_workspace_that_is_not_sourced(doctor, monkeypatch):
    pytest.importorskip("atres_ros.action", reason="the ROS package is not built; run `make test`")
    paths = os.environ["PYTHONPATH"].split(os.pathsep)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(path for path in paths if not Path(path, "atres_ros").is_dir()))
    code, lines = doctor("--only", "graph")
    assert code == 1 and "source install/setup.bash" in lines["messages"]


@pytest.mark.parametrize(("numpy", "fixes"), [("1.26.4", []), ("2.1.0", ['pip install "numpy<2"'])])
def test_numpy_2_beside_a_system_ros(monkeypatch, shadow, numpy, fixes):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    monkeypatch.delitem(sys.modules, "rclpy", raising=False)
    shadow("rclpy.py", "")
    shadow(*installed("numpy", numpy))
    assert [found.fix for found in ros_install.check_surroundings() if found.subject == "numpy"] == fixes


def test_a_venv_that_the_nodes_would_not_see(monkeypatch, bare_python):
    monkeypatch.setenv("PATH", str(bare_python.parent), prepend=os.pathsep)
    (fault,) = [found for found in ros_install.check_surroundings() if found.subject == "node python"]
    assert fault.level == "FAULT" and str(bare_python) in fault.text
    assert fault.fix.startswith(f"source {Path(sys.executable).with_name('activate')}")


@pytest.mark.parametrize("script", sorted((ROOT / "scripts").iterdir()), ids=lambda path: path.name)
def test_a_node_that_starts_outside_the_venv_says_so(script, bare_python):
    environment = {"PATH": str(bare_python.parent), "PYTHONPATH": str(ROOT)}
    done = subprocess.run([script], env=environment, capture_output=True, text=True, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert str(bare_python) in line and "activate the venv" in line


def test_nothing_needs_cv_bridge():
    """It is compiled against the system's numpy, and fails beside pip's."""
    files = [path for folder in ("atres_ros", "examples", "launch") for path in (ROOT / folder).rglob("*.py")]
    assert len(files) > 100
    assert not [path for path in [*files, ROOT / "package.xml"] if b"cv_bridge" in path.read_bytes()]


def test_a_bad_flag_is_refused(refusal):
    assert "wait_s" in refusal("doctor", "--wait", "0")
