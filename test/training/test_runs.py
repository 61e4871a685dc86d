import json
import logging
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest
import torch
from safetensors.torch import load_file

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.training.run import train

CPU = Config(device="cpu")


def start(config, out):
    command = [sys.executable, "-c", "from atres_ros.cli.main import main; raise SystemExit(main())"]
    command += ["train", config, "--out", out, "--device", "cpu"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True)


def finish(config, out):
    log = (process := start(config, out)).communicate()[1]
    assert process.returncode == 0, log
    return log


def weights(folder):
    return load_file(folder / "model.safetensors")


def curve(folder, name):
    return [json.loads(line)[name] for line in (folder / "curves.jsonl").read_text().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize(("processes", "zero"), [(1, 0), (2, 0), (2, 1)])
def test_processes_share_a_batch_and_resume_exactly_after_a_kill(tiny, saved, refusal, tmp_path, processes, zero):
    if zero and not find_spec("deepspeed"):
        pytest.skip("needs the deepspeed extra")
    config = tiny.changed({"run.processes": processes, "run.zero": zero, "optimizer.accumulation": 2})
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    finish(saved(config), whole)
    # The second loss shows the first update. Later ones drift apart, as the gradients are summed in another order.
    train(tiny.changed({"optimizer.accumulation": 2 * processes}), tmp_path / "alone", CPU)
    assert curve(whole, "loss")[:2] == pytest.approx(curve(tmp_path / "alone", "loss")[:2], rel=0.002)

    with start(saved(config), killed) as process:
        while not (killed / "atres-unfinished/state.json").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGSTOP)
        try:
            assert "another training is running" in refusal("train", saved(config), "--out", killed, "--device", "cpu")
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    other = saved(config.changed({"seed": 5}))
    assert "whose seed is 0, not 5" in refusal("train", other, "--out", killed, "--device", "cpu")
    assert "resuming after step" in finish(saved(config), killed)
    for name in ("model.safetensors", "config.json", "curves.jsonl"):
        assert (killed / name).read_bytes() == (whole / name).read_bytes()
    assert curve(killed, "step") == list(range(1, 17))
    assert len(json.loads((killed / "config.json").read_text())["mixtures"]) == 2
    assert {path.name for path in killed.iterdir()} == {
        "config.json",
        "model.safetensors",
        "curves.jsonl",
        "curves.png",
    }


def test_only_the_named_parts_train(tiny, smoke, tmp_path):
    config = tiny.changed({"optimizer.start_from": str(smoke), "optimizer.steps": 2})
    train(config.changed({"optimizer.trains": ["pooling", "language"]}), tmp_path / "out", CPU)
    before, after = weights(smoke), weights(tmp_path / "out")
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {
        "pooling",
        "language",
    }
    with pytest.raises(InputError, match=r"network\.width is 64"):
        train(config.changed({"network.width": 32}), tmp_path / "out", CPU)


def test_a_diverging_training_stops_and_leaves_no_checkpoint(tiny, tmp_path):
    with pytest.raises(InputError, match="not finite"):
        train(tiny.changed({"optimizer.learning_rate": 1e12}), tmp_path / "out", CPU)
    assert not (tmp_path / "out/config.json").exists()


def test_a_folder_of_other_files_is_left_alone(tiny, tmp_path):
    (tmp_path / "curves.png").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        train(tiny, tmp_path, CPU)
    assert [path.name for path in tmp_path.iterdir()] == ["curves.png"]


@pytest.mark.slow
def test_a_file_put_there_during_the_run_costs_no_steps(tiny, tmp_path, caplog):
    class Intruder(logging.Handler):
        def emit(self, record):
            (tmp_path / "train.log").touch()

    config, logger = tiny.changed({"optimizer.steps": 3}), logging.getLogger("atres_ros.training.trainer")
    caplog.set_level(logging.INFO, "atres_ros")
    logger.addHandler(intruder := Intruder())
    try:
        with pytest.raises(InputError, match=r"such as train\.log; move them out"):
            train(config, tmp_path, CPU)
    finally:
        logger.removeHandler(intruder)
    (tmp_path / "train.log").unlink()
    with pytest.raises(InputError, match="has not finished"):
        api.configured_network(Config(checkpoint=str(tmp_path), device="cpu"))
    assert "mask_miou" in train(config, tmp_path, CPU)
    assert "resuming after step 3" in caplog.text
