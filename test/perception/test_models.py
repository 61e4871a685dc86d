"""Downloading a model, from a mirror on 127.0.0.1 that has only the model's record and its files."""

import hashlib
import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from atres_ros.config import Config
from atres_ros.models.hub import REVISIONS

NAME, COMMIT = "lab/model", "a" * 40
NEEDED = ["config.json", "tokenizer.json", "spiece.model", "model.safetensors"]
FILES = [*reversed(NEEDED), "pytorch_model.bin", "onnx/config.json", "trainer_state.json"]
PAGES = {f"/{NAME}/resolve/main/{file}": file for file in FILES}
PAGES[f"/api/models/{NAME}"] = json.dumps({"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": f} for f in FILES]})

PINNED = Config().models.segmenter
PAGES |= {f"/{PINNED}/resolve/{REVISIONS[PINNED]}/{file}": "pinned" for file in FILES}
PAGES[f"/api/models/{PINNED}/revision/{REVISIONS[PINNED]}"] = PAGES[f"/api/models/{NAME}"]


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = PAGES.get(self.path, "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body

    def do_GET(self):
        if "/lab/" in self.path:  # the client also asks for things of its own
            self.server.sent.append(self.path.rpartition("/")[2])
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def sent(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.sent = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server.sent
        server.shutdown()


def fetch(name, folder):
    """In a process of its own, since the hub's client reads its endpoint once."""
    code = "import sys, pathlib; from atres_ros.models.hub import download as d; "
    code += "print(d(sys.argv[1], pathlib.Path(sys.argv[2])))"
    return subprocess.run([sys.executable, "-c", code, name, folder], capture_output=True, text=True, check=False)


def test_a_model_comes_with_its_weights_last_and_no_pickle(sent, tmp_path):
    assert fetch(NAME, tmp_path).stdout.strip() == str(tmp_path / NAME)
    assert sent[1:] == NEEDED
    assert (tmp_path / NAME / "model.safetensors").read_text() == "model.safetensors"


def test_a_model_that_was_fetched_is_kept_when_offline(sent, tmp_path, monkeypatch):
    fetch(NAME, tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert fetch(NAME, tmp_path).stdout.strip() == str(tmp_path / NAME)
    assert f"cannot download {NAME}" in fetch(NAME, tmp_path / "empty").stderr


def test_an_unknown_model_is_named_and_not_asked_for_again(sent, tmp_path):
    assert "cannot download lab/other" in fetch("lab/other", tmp_path).stderr
    assert sent == ["other"]


def test_each_default_model_comes_from_its_pinned_commit(sent, tmp_path):
    assert set(Config().models.model_dump(exclude={"folder"}).values()) <= REVISIONS.keys()
    fetch(PINNED, tmp_path)
    assert (tmp_path / PINNED / "model.safetensors").read_text() == "pinned"


def test_two_threads_load_their_models_at_once(tmp_path):
    """As the node does with a `map_file`. In a new process, since transformers fails only on its first import."""
    models = Config().models
    for name, kind in ((models.segmenter, "sam2"), (models.embedder, "siglip")):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "config.json").write_text(json.dumps({"model_type": kind}))
    code = """
import sys
from concurrent.futures import ThreadPoolExecutor
from atres_ros.config import Config
from atres_ros.perception.perceiver import Perceiver
perceiver = Perceiver(config := Config().changed({"models.folder": sys.argv[1], "device": "cpu"}))
jobs = lambda: perceiver.segmenter, lambda: perceiver.embedder(config.models.embedder).embed_names(["chair"])
with ThreadPoolExecutor(2) as pool:
    for job in [pool.submit(job) for job in jobs]:
        print(type(job.exception()).__name__, "import" in str(job.exception()))
"""
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["SetupError False"] * 2, "only the missing weights are in the way"
