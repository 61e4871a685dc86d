"""An upload button with a size limit. Viser's own holds a file of any size in memory, so this takes its messages."""

import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from viser import _messages as messages

from atres_ros.errors import InputError, one_line
from atres_ros.scene.archive import unpacked_bytes
from atres_ros.scene.files import reading
from atres_ros.web.tab import QUIET, Tab

SUFFIXES = (".ply", ".pcd", ".glb", ".obj", ".atres", ".json")
LABEL = "Upload a cloud"
MB = 1e6
MAX_UNPACKED = 10  # times the limit; a saved scene is a zip


@dataclass
class _Transfer:
    start: messages.FileTransferStartUpload
    path: Path
    received: int = 0


class Uploads:
    """Writes each file into `folder` as it arrives, calls `job` with its path and its name, and deletes it."""

    def __init__(self, tab: Tab, folder: Path, limit_mb: float, job: Callable[[Path, str], None]) -> None:
        self._tab, self._folder, self._limit_mb, self._job = tab, folder, limit_mb, job
        self._transfer: _Transfer | None = None
        self._button = tab.gui.add_upload_button(LABEL, color=QUIET, mime_type=",".join(SUFFIXES))
        self._connection = tab.client._websock_connection
        self._connection.unregister_handler(messages.FileTransferStartUpload)
        self._connection.register_handler(messages.FileTransferStartUpload, self._start)
        self._connection.register_handler(messages.FileTransferPart, self._append)

    def discard(self) -> None:
        """Forget a file that has not all arrived. Its other parts are dropped as they come."""
        if self._transfer:
            self._transfer.path.unlink(missing_ok=True)
        self._transfer = None

    def _start(self, _: int, start: messages.FileTransferStartUpload) -> None:
        self.discard()
        if (suffix := Path(start.filename).suffix.lower()) not in SUFFIXES:
            self._refuse(start, f"not a scene; give {', '.join(SUFFIXES)}")
        elif start.size_bytes <= 0:
            self._refuse(start, "the file is empty")
        elif start.size_bytes > self._limit_mb * MB:
            self._refuse(start, f"{start.size_bytes / MB:.1f} MB is over the limit of {self._limit_mb:g} MB")
        else:
            with tempfile.NamedTemporaryFile(suffix=suffix, dir=self._folder, delete=False) as file:
                self._transfer = _Transfer(start, Path(file.name))

    def _append(self, _: int, part: messages.FileTransferPart) -> None:
        if (transfer := self._transfer) is None or part.transfer_uuid != transfer.start.transfer_uuid:
            return
        start = transfer.start
        transfer.received += len(part.content)
        if transfer.received > start.size_bytes:
            return self._refuse(start, "it is larger than the browser said")
        try:
            with transfer.path.open("ab") as file:
                file.write(part.content)
        except OSError as error:
            return self._refuse(start, f"cannot store it: {one_line(error)}")
        self._acknowledge(start, transfer.received)
        if transfer.received == start.size_bytes:
            self._transfer = None
            self._tab.do(partial(self._hand_over, transfer.path, start.filename))

    def _hand_over(self, path: Path, name: str) -> None:
        try:
            check_unpacked(path, MAX_UNPACKED * self._limit_mb)
            self._job(path, name)
        except InputError as error:
            raise InputError(f"{name}: {str(error).removeprefix(f'{path}: ')}") from error
        finally:
            path.unlink()

    def _refuse(self, start: messages.FileTransferStartUpload, reason: str) -> None:
        self.discard()
        self._tab.complain(f"{start.filename}: {reason}")
        self._acknowledge(start, start.size_bytes)  # the page frees its button only once all is acknowledged

    def _acknowledge(self, start: messages.FileTransferStartUpload, received: int) -> None:
        ack = messages.FileTransferPartAck(start.source_component_uuid, start.transfer_uuid, received, start.size_bytes)
        self._connection.queue_message(ack)
        self._button.label = f"Uploading: {received / start.size_bytes:.0%}" if received < start.size_bytes else LABEL


def check_unpacked(path: Path, limit_mb: float) -> None:
    if path.suffix == ".atres" and zipfile.is_zipfile(path):
        with reading(path, "saved scene"), zipfile.ZipFile(path) as archive:
            if (size_mb := unpacked_bytes(archive) / MB) > limit_mb:
                raise InputError(f"it unpacks to {size_mb:.0f} MB, over the limit of {limit_mb:g} MB")
