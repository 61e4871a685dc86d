"""What a tab has open. It is kept apart from the tab's connection, so it outlasts a reload."""

from dataclasses import dataclass, field

from atres_ros.scene.scene import Scene
from atres_ros.web.chat import ChatState
from atres_ros.web.finder import FinderState

FIND, CHAT = "Find an object", "Chat about the room"
MAX_SESSIONS = 32  # each may hold a scene of its own


@dataclass(frozen=True)
class Loaded:
    name: str
    scene: Scene

    @property
    def caption(self) -> str:
        count, cloud = len(self.scene.listed), self.scene.cloud
        caption = f"{self.name}: {count} object{'s' * (count != 1)}"
        if cloud is None:
            return caption
        weak = ". It has no colour, so names are much less sure" * (cloud.colors is None)
        return f"{caption} in {len(cloud.valid):,} points{weak}"


@dataclass
class Session:
    loaded: Loaded | None = None
    mode: str = FIND
    finder: FinderState = field(default_factory=FinderState)
    chat: ChatState = field(default_factory=ChatState)


class Sessions:
    """By tab id. Beyond `MAX_SESSIONS`, the one that was opened longest ago can no longer be resumed."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def __contains__(self, tab_id: str) -> bool:
        return tab_id in self._sessions

    def resume(self, tab_id: str, otherwise: Session) -> Session:
        session = self._sessions[tab_id] = self._sessions.pop(tab_id, otherwise)
        if len(self._sessions) > MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        return session
