"""The viewer's page. Each tab has its own scene and dialogue, and opens with the scene that was loaded last."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import viser

from atres_ros import api
from atres_ros.config import Config
from atres_ros.readers.read import read
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import AXES
from atres_ros.scene.render import sensor_frame
from atres_ros.scene.scene import Scene
from atres_ros.web.chat import Chat
from atres_ros.web.drawing import Drawing
from atres_ros.web.finder import Finder
from atres_ros.web.jobs import Jobs
from atres_ros.web.markup import text
from atres_ros.web.server import Server
from atres_ros.web.tab import LOUD, QUIET, Tab
from atres_ros.web.uploads import Uploads

FIND, CHAT = "Find an object", "Chat about the room"


@dataclass(frozen=True)
class Loaded:
    name: str
    scene: Scene

    @property
    def caption(self) -> str:
        count, cloud = len(self.scene.objects), self.scene.cloud
        caption = f"{self.name}: {count} object{'s' * (count != 1)}"
        if cloud is None:
            return caption
        weak = ". It has no colour, so names are much less sure" * (cloud.colors is None)
        return f"{caption} in {len(cloud.valid):,} points{weak}"


@dataclass
class Viewer:
    """What the tabs share."""

    config: Config
    upload_folder: Path
    max_upload_mb: float
    latest: Loaded | None = None
    example: Loaded | None = None

    def serve(self, server: Server, jobs: Jobs) -> None:
        uploads: dict[int, Uploads] = {}

        @server.on_client_disconnect
        async def _(client: viser.ClientHandle) -> None:
            if client.client_id in uploads:
                uploads.pop(client.client_id).discard()

        server.on_tab(lambda client: uploads.update({client.client_id: _Page(Tab(client, jobs), self).uploads}))


class _Page:
    def __init__(self, tab: Tab, viewer: Viewer) -> None:
        self._tab, self._viewer, self._drawing = tab, viewer, Drawing(tab)
        self._caption = tab.gui.add_html("")
        tab.pair()
        self.uploads = Uploads(tab, viewer.upload_folder, viewer.max_upload_mb, self._load)
        tab.button("Open the example", self._load_example)
        self._mode, self._switches = FIND, tab.gui.add_folder(None, visible=False)
        with self._switches:
            tab.gui.add_divider()
            tab.pair()
            self._buttons = {name: tab.button(name, partial(self._switch, name)) for name in (FIND, CHAT)}
        self._modes: dict[str, Finder | Chat] = {
            FIND: Finder(tab, self._drawing, viewer.config),
            CHAT: Chat(tab, self._drawing, viewer.config),
        }
        tab.do(self._open_latest)  # after any scan that is running, so a reload does not lose it

    def _open_latest(self) -> None:
        if self._viewer.latest:
            self._open(self._viewer.latest)
        else:
            self._caption.content = text("Upload a .ply or .pcd cloud, an .atres scene or a .json object list.")

    def _load_example(self) -> None:
        if self._viewer.example:
            self._open(self._viewer.example)
        else:
            self._load("example", "example")
            self._viewer.example = self._viewer.latest

    def _load(self, source: Path | str, name: str) -> None:
        """A cloud can be turned while its objects are found. If that fails, the old scene and its dialogue stay."""
        self._tab.announce("Reading")
        before, config = self._drawing.scene, self._viewer.config
        data = read(source, config.perception)
        try:
            if isinstance(data, Cloud):
                self._drawing.show(_unscanned(data, config))
                self._tab.announce("Finding the objects")
            scene = data if isinstance(data, Scene) else api.perceiver(config).perceive(data)
            self._open(Loaded(name, scene))
        except Exception:
            self._drawing.show(before)
            self._drawing.mark(self._modes[self._mode].marks)
            raise

    def _open(self, loaded: Loaded) -> None:
        self._drawing.show(loaded.scene)
        self._viewer.latest, self._switches.visible = loaded, True
        for mode in self._modes.values():
            mode.reset()
        self._switch(self._mode)
        self._caption.content = text(loaded.caption, "heading")

    def _switch(self, chosen: str) -> None:
        self._mode = chosen
        for name, mode in self._modes.items():
            mode.panel.visible = name == chosen
            self._buttons[name].color = LOUD if name == chosen else QUIET
        self._drawing.mark(self._modes[self._mode].marks)


def _unscanned(cloud: Cloud, config: Config) -> Scene:
    """With a first guess at which way is up."""
    if frame := sensor_frame(cloud):
        return Scene((), cloud, AXES.get(config.perception.up, -frame.pose[:3, 1]), frame.pose)
    return Scene((), cloud, AXES.get(config.perception.up, AXES["z"]))
