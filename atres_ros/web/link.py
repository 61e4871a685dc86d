"""What only the page knows: which tab it is across reloads and reconnections, and the height of its 3D view."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

import viser
from pydantic import BaseModel, Field, ValidationError
from viser import _messages as messages

SCRIPT = files("atres_ros.web").joinpath("page.js").read_text(encoding="utf-8")


class PageReport(BaseModel):
    id: str = Field(max_length=64)
    returning: bool  # whether it has been connected before
    height_px: float = Field(gt=0, allow_inf_nan=False)  # in CSS pixels; viser's own count follows the frame rate


def link(client: viser.ClientHandle, on_report: Callable[[PageReport], None]) -> None:
    """Start `page.js`. It reports at once, and again whenever the view's height changes."""
    control = client.gui.add_text("", "", visible=False)

    @control.on_update
    async def _(_: object) -> None:
        with suppress(ValidationError):
            on_report(PageReport.model_validate_json(control.value))

    arguments = json.dumps([control._impl.uuid, secrets.token_hex(16)])
    client._websock_connection.queue_message(messages.RunJavascriptMessage(f"({SCRIPT})(...{arguments})"))
