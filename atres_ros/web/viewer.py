"""The viewer's page. Each tab has its own scene and dialogue, and a new one opens the last scene loaded."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import viser

from atres_ros import api
from atres_ros.config import Config
from atres_ros.progress import Cancelled
from atres_ros.readers.read import read
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import AXES
from atres_ros.scene.places import merged
from atres_ros.scene.render import sensor_frame
from atres_ros.scene.scene import Scene
from atres_ros.web.chat import Chat, ChatState
from atres_ros.web.drawing import Drawing
from atres_ros.web.finder import Finder, FinderState
from atres_ros.web.jobs import Jobs
from atres_ros.web.markup import text
from atres_ros.web.server import Server
from atres_ros.web.sessions import CHAT, FIND, Loaded, Session, Sessions
from atres_ros.web.tab import LOUD, QUIET, Tab
from atres_ros.web.uploads import Uploads

NOTHING_OPEN = "Upload a .ply or .pcd cloud, a .glb or .obj mesh, an .atres scene or a .json object list."


@dataclass
class Viewer:
    """What the tabs share."""

    config: Config
    upload_folder: Path
    max_upload_mb: float
    latest: Loaded | None = None
    example: Loaded | None = None
    sessions: Sessions = field(default_factory=Sessions)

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
        self._switches = tab.gui.add_folder(None, visible=False)
        with self._switches:
            tab.gui.add_divider()
            tab.pair()
            self._buttons = {name: tab.button(name, partial(self._switch, name)) for name in (FIND, CHAT)}
        self._finder = Finder(tab, self._drawing, viewer.config, self._taught)
        self._chat = Chat(tab, self._drawing, viewer.config)
        self._download = tab.button("Download the scene", self._send_scene)
        self._download.visible = False
        self._session, self._is_identified = Session(), False
        tab.on_report.append(self._on_report)

    def _on_report(self) -> None:
        if not self._is_identified:
            self._is_identified = True
            self._tab.do(self._resume)  # after any scan that is running, so a reload does not lose it

    def _resume(self) -> None:
        report, sessions = self._tab.report, self._viewer.sessions
        assert report
        if report.returning and report.id not in sessions:
            self._tab.complain("The server no longer has this tab's scene and dialogue, so it has started again.")
        self._session = sessions.resume(report.id, Session(self._viewer.latest))
        self._show()

    def _load_example(self) -> None:
        if self._viewer.example:
            self._open(self._viewer.example)
        else:
            self._load("example", "example")
            self._viewer.example = self._viewer.latest

    def _load(self, source: Path | str, name: str) -> None:
        """A cloud can be turned while its objects are found. If that fails, the old scene and its dialogue stay."""
        self._tab.announce("Reading")
        config = self._viewer.config
        scene = read(source, config.perception)
        try:
            if not isinstance(scene, Scene):
                if isinstance(scene, Cloud):
                    self._drawing.show(_unscanned(scene, config))
                self._tab.announce("Finding the objects")
                with self._tab.cancellable():
                    scene = api.perceive(scene, config)
        except (Exception, Cancelled):
            self._show()
            raise
        self._open(Loaded(name, replace(scene, places=merged(scene.places, api.configured_places(config)))))

    def _taught(self, scene: Scene) -> None:
        """The objects are where they were, so the view stays as it is."""
        assert self._session.loaded
        self._session.loaded, self._drawing.scene = replace(self._session.loaded, scene=scene), scene
        self._download.visible = True

    def _open(self, loaded: Loaded) -> None:
        session = self._session
        self._viewer.latest = session.loaded = loaded
        session.finder, session.chat = FinderState(), ChatState()
        self._show()

    def _show(self) -> None:
        loaded = self._session.loaded
        self._drawing.show(loaded.scene if loaded else Scene(()))
        self._switches.visible = loaded is not None
        self._download.visible = loaded is not None and (loaded.scene.cloud is not None or _was_taught(loaded.scene))
        if loaded:
            self._switch(self._session.mode)
        self._caption.content = text(loaded.caption, "heading") if loaded else text(NOTHING_OPEN)

    def _send_scene(self) -> None:
        self._tab.announce("Saving")
        self._tab.download("scene.atres", partial(save_scene, self._drawing.scene))

    def _switch(self, mode: str) -> None:
        self._session.mode = mode
        self._finder.panel.visible, self._chat.panel.visible = mode == FIND, mode == CHAT
        for name, button in self._buttons.items():
            button.color = LOUD if name == mode else QUIET
        if mode == FIND:
            self._finder.show(self._session.finder)
        else:
            self._chat.show(self._session.chat)


def _was_taught(scene: Scene) -> bool:
    return any(item.names or item.label_taught for item in scene.objects)


def _unscanned(cloud: Cloud, config: Config) -> Scene:
    """With a first guess at which way is up."""
    if frame := sensor_frame(cloud):
        return Scene((), cloud, AXES.get(config.perception.up, -frame.pose[:3, 1]), frame.pose)
    return Scene((), cloud, AXES.get(config.perception.up, AXES["z"]))
