"""A full disk, or a kill at any moment of a save, leaves what was there before."""

import os
import resource
import signal
import sys
from itertools import count

import pytest
import torch

from atres_ros.errors import InputError
from atres_ros.evaluation.dialogues import play_file, save_transcripts
from atres_ros.learning.generator import generate
from atres_ros.models.checkpoint import exchanged, load_checkpoint, save_checkpoint
from atres_ros.network.settings import Mixture
from atres_ros.training.config import load_config
from atres_ros.training.group import ALONE
from atres_ros.training.state import State, read_state, restore_optimizer, restore_weights, save_state

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
REFUSED = 2
MIXTURE = Mixture(shares=(1, 0), means=(0, 1), variances=(1, 1))


def in_a_child(work):
    """Its exit status."""
    if (pid := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        except InputError:
            os._exit(REFUSED)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def with_room_for(size, save):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    save()


def killed_at(step, save):
    """Just before its nth change of a file or a folder."""
    steps = count()

    def watch(event, args):
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.rmdir")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    save()


def layer(number):
    network = torch.nn.Linear(8, 8)
    torch.nn.init.constant_(network.bias, number)
    return network


def checkpoint(folder, shipped):
    for name in "ab":
        (folder / name).mkdir()
    if not exchanged(folder / "a", folder / "b"):
        pytest.skip("this file system cannot exchange two folders")

    def read():
        return load_checkpoint(folder / "model", "test", Mixture, lambda _: layer(0))[1].bias.tolist()

    return lambda number: save_checkpoint(folder / "model", "test", MIXTURE, layer(number)), read


def training_state(folder, shipped):
    settings, optimizer = load_config(shipped / "smoke.yaml"), torch.optim.AdamW(layer(0).parameters())

    def read():
        restore_weights(folder, state := read_state(folder, settings), network := layer(0))
        restore_optimizer(folder, state, optimizer, 0)
        return state.step, network.bias.tolist()

    return lambda step: save_state(folder, State(settings=settings, step=step), layer(step), optimizer, ALONE), read


def data_set(folder, shipped):
    return lambda seed: generate(folder, rooms=1, seed=seed), (folder / "dialogues.jsonl").read_bytes


def transcripts(folder, shipped):
    generate(folder, rooms=1)
    (file := folder / "dialogues.jsonl").write_text(file.read_text().splitlines()[0])
    played = play_file(file)["product"]
    return lambda number: save_transcripts({"product": played * number}, folder / "t"), (folder / "t").read_bytes


@pytest.mark.parametrize("kind", [checkpoint, training_state, data_set, transcripts])
def test_it_is_the_old_one_or_the_new_one(kind, tmp_path, shipped):
    save, read = kind(tmp_path, shipped)
    save(2)
    new = read()
    save(1)
    old, files = read(), set(tmp_path.rglob("*"))
    assert in_a_child(lambda: with_room_for(100, lambda: save(2))) == REFUSED
    assert read() == old != new and not any(".atres-" in str(path) for path in set(tmp_path.rglob("*")) - files)
    for step in count():
        status = in_a_child(lambda: killed_at(step, lambda: save(2)))  # noqa: B023
        if status != -signal.SIGKILL:
            break
        if read() != old:
            assert read() == new
            save(1)
    assert (status, read()) == (0, new) and step > 1
