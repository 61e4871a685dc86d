import json
import shutil
from pathlib import Path

import pytest
import torch

from atres_ros.errors import InputError
from atres_ros.learning.policy import DialogueModel
from atres_ros.models.checkpoint import CONFIG, WEIGHTS, load_checkpoint, save_checkpoint


@pytest.fixture
def copy(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "copy")


def load(folder):
    return load_checkpoint(folder, "dialogue", DialogueModel, DialogueModel.build)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


def test_it_round_trips_and_replaces_an_older_one(copy):
    model, _ = load(copy)
    network = model.build()
    save_checkpoint(copy, "dialogue", model, network)
    (copy / CONFIG).write_bytes(b"\xef\xbb\xbf" + (copy / CONFIG).read_bytes().replace(b"\n", b"\r\n"))
    assert load(copy)[0] == model
    torch.testing.assert_close(load(copy)[1].state_dict(), network.state_dict(), rtol=0, atol=0)
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (CONFIG, None, "config.json: No such file"),
        (WEIGHTS, None, "model.safetensors: No such file"),
        (CONFIG, lambda content: content[:40], "config.json: not a valid"),
        (CONFIG, lambda _: b"[]", "config.json: not a valid"),
        (CONFIG, edit(version=2), "version 2"),
        (CONFIG, edit(model="piano"), "'piano'"),
        (CONFIG, edit(network={"width": 8}), "does not fit"),
        (CONFIG, edit(network={"alpha": 7}), "network.alpha"),
        (WEIGHTS, lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (WEIGHTS, lambda content: content[:-4], "damaged"),
        (WEIGHTS, lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
    ],
)
def test_a_bad_one_is_refused_in_one_line(copy, refusal, office_file, name, change, cause):
    if change:
        (copy / name).write_bytes(change((copy / name).read_bytes()))
    else:
        (copy / name).unlink()
    line = refusal("ground", office_file, "the chair", "--json", "--checkpoint", copy)
    assert str(copy) in line and cause in line


def test_where_folders_cannot_be_exchanged_a_failed_rename_leaves_the_old_one(copy, monkeypatch):
    before, (model, _), real = files(copy), load(copy), Path.rename

    def failing(path, target):
        if path.name == "new":
            raise OSError(28, "No space left on device")
        return real(path, target)

    monkeypatch.setattr("atres_ros.models.checkpoint.RENAME_EXCHANGE", 1 << 20)  # a flag that Linux refuses
    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InputError, match="No space left"):
        save_checkpoint(copy, "dialogue", model, model.build())
    assert files(copy) == before
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize("names", [["notes.txt"], [CONFIG, WEIGHTS]])
def test_training_never_replaces_other_files(shipped, tmp_path, refusal, names):
    for name in names:
        (tmp_path / name).write_text("{}")
    assert "give a new folder" in refusal("train", shipped / "dialogue.yaml", "--out", tmp_path)
    assert files(tmp_path) == dict.fromkeys(names, b"{}")
