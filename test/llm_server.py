"""Chat endpoints on 127.0.0.1 for the tests: a scripted one, and a real one with a small model."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from atres_ros.config import ModelsConfig
from atres_ros.models.hub import locate

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Exchange(BaseHTTPRequestHandler):
    """One request, with its parsed `body`. The server's script answers it."""

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.script(self)

    do_GET = do_POST

    def send(self, status, text="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def say(self, content, finish_reason="stop"):
        self.send(200, json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}))

    def complain(self, status, message):
        self.send(status, json.dumps({"error": {"message": message}}))

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server():
    """Set its `script` to a function of an `Exchange`. It keeps them in `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}/v1", []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def real_server(log):
    """`transformers serve` on one thread. Yields its URL and the model's name there."""
    model = str(locate(MODEL, ModelsConfig()))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + 300
            while f"running on http://127.0.0.1:{port}" not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", model
        finally:
            process.kill()
