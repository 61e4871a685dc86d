"""Real PortAudio, on ALSA devices that are files."""

import ctypes.util
import os
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not ctypes.util.find_library("portaudio"), reason="PortAudio is not installed")
DEVICE = 'pcm.studio {{ type file; slave.pcm {{ type null }} file "{0}/out.raw"; infile "{0}/in.raw"; format raw }}'


def run(folder, code):
    """In a process of its own, since PortAudio looks for devices once."""
    (folder / ".asoundrc").write_text(DEVICE.format(folder))
    np.full(200_000, 1234, "<i2").tofile(folder / "in.raw")
    command = [sys.executable, "-c", f"from atres_ros.speech.devices import *\n{code}"]
    environment = os.environ | {"HOME": str(folder)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_missing_device_lists_those_there_are(tmp_path):
    message = run(tmp_path, "Microphone('headset')").stderr.splitlines()[-1]
    assert "cannot use the microphone 'headset'" in message
    assert ": studio" in message.partition("The microphones here are:")[2]


def test_it_records_and_plays(tmp_path):
    record = "import os, queue; q = queue.Queue(); m = Microphone('stud'); m.start(q.put)"
    done = run(tmp_path, f"{record}; print(np.frombuffer(q.get(), '<i2')[0], flush=True); os._exit(0)")
    assert done.stdout.split() == ["1234"]
    done = run(tmp_path, "s = Speaker('stud'); s.play([np.full(8000, 0.5, 'f4')], 16000); print(s.rate)")
    played = np.fromfile(tmp_path / "out.raw", "<f4")
    assert np.isclose(played, 0.45, atol=0.01).sum() == pytest.approx(float(done.stdout) / 2, rel=0.02)
