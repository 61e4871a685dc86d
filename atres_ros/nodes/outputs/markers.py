"""What RViz draws: boxes, their labels, and one line of text above them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from atres_ros.msg import SceneObject
from atres_ros.nodes.sensor_messages import decode_pose, unstamped, xyz
from atres_ros.scene.geometry import CORNERS
from atres_ros.scene.picture import CANDIDATE, EDGES, FOUND, LANDMARK, OTHER

WHITE, ANSWER = (255, 255, 255), (70, 160, 255)
TEXT_HEIGHT_M = 0.12
SPACE_WIDTH_M = 0.07  # about half a capital; left at 0, RViz draws a space as if the text were 1 m high


def markers(
    objects: Sequence[SceneObject], caption: str, numbered: bool, landmarks: Sequence[SceneObject] = ()
) -> MarkerArray:
    """A goal's objects. Candidates are `numbered`, and come with the landmarks that their question names."""
    labels = [str(number) if numbered else item.label for number, item in enumerate(objects, 1)]
    drawn = _drawn(objects, labels, caption, CANDIDATE if numbered else FOUND)
    for one in _drawn(landmarks, [item.label for item in landmarks], "", LANDMARK).markers[1:]:
        one.ns = f"landmark {one.ns}"
        drawn.markers.append(one)
    return drawn


def answer_markers(objects: Sequence[SceneObject], text: str) -> MarkerArray:
    return _drawn(objects, [item.label for item in objects], text, ANSWER)


def map_markers(objects: Sequence[SceneObject]) -> MarkerArray:
    return _drawn(objects, [f"{item.id} {item.names[0] if item.names else item.label}" for item in objects], "", OTHER)


def _drawn(objects: Sequence[SceneObject], labels: Sequence[str], caption: str, color: tuple[int, ...]) -> MarkerArray:
    """Replaces whatever was drawn before."""
    drawn, tops = [Marker(action=Marker.DELETEALL)], []
    for number, (item, label) in enumerate(zip(objects, labels, strict=True), 1):
        header, pose = unstamped(item.pose.header), item.pose.pose
        corners = CORNERS * [item.size.x, item.size.y, item.size.z]
        box = marker(header, "boxes", number, Marker.LINE_LIST, color, pose, Vector3(x=0.015))
        box.points = [xyz(Point, corners[n]) for n in chain(*EDGES)]
        center, up = decode_pose(pose.position, pose.orientation)[:3, [3, 2]].T
        tops.append(center + up * (item.size.z / 2 + TEXT_HEIGHT_M))
        drawn += [box, text_marker(header, "labels", number, color, tops[-1], label)]
    if objects and caption:
        above = np.mean(tops, 0) + up * (np.ptp(np.array(tops) @ up) + 2 * TEXT_HEIGHT_M)
        drawn.append(text_marker(header, "question", 0, WHITE, above, caption))
    return MarkerArray(markers=drawn)


def text_marker(header: Header, group: str, number: int, color: tuple[int, ...], at: np.ndarray, text: str) -> Marker:
    pose, scale = Pose(position=xyz(Point, at)), Vector3(x=SPACE_WIDTH_M, z=TEXT_HEIGHT_M)
    drawn = marker(header, group, number, Marker.TEXT_VIEW_FACING, color, pose, scale)
    drawn.text = text
    return drawn


def marker(
    header: Header, group: str, number: int, kind: int, color: tuple[int, ...], pose: Pose, scale: Vector3
) -> Marker:
    red, green, blue = (level / 255 for level in color)
    rgba = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    return Marker(header=header, ns=group, id=number, type=kind, pose=pose, scale=scale, color=rgba)
