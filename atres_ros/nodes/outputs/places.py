"""Places and plans, as messages and as what RViz draws."""

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from atres_ros import msg
from atres_ros.floorplan.rooms import inferred_rooms
from atres_ros.floorplan.space import Space
from atres_ros.nodes.outputs.markers import ANSWER, marker, text_marker
from atres_ros.nodes.sensor_messages import unstamped, xyz
from atres_ros.scene.picture import FOUND
from atres_ros.scene.places import at_height
from atres_ros.scene.scene import Scene

NAMED, INFERRED = (255, 200, 60), (170, 170, 200)
LIFT_M = 0.03  # so that the floor's points do not hide a line


def place_messages(scene: Scene, header: Header) -> tuple[msg.PlaceArray, MarkerArray]:
    space, places, drawn = Space(scene), [], [Marker(action=Marker.DELETEALL)]
    for number, place in enumerate(scene.places or inferred_rooms(space)):
        corners, color = at_height(place.polygon, scene.up, space.floor_m), INFERRED if place.inferred else NAMED
        places.append(msg.Place(name=place.name, polygon=[xyz(Point, c) for c in corners], inferred=place.inferred))
        line = marker(unstamped(header), "outlines", number, Marker.LINE_STRIP, color, Pose(), Vector3(x=0.03))
        line.points = [xyz(Point, corner + LIFT_M * scene.up) for corner in np.r_[corners, corners[:1]]]
        middle = at_height(place.middle[None], scene.up, space.floor_m + 5 * LIFT_M)[0]
        drawn += [line, text_marker(unstamped(header), "names", number, color, middle, place.name)]
    return msg.PlaceArray(header=header, places=places), MarkerArray(markers=drawn)


def plan_markers(plan: msg.Plan) -> MarkerArray:
    """An arrow for the best pose at the object, another for that at the spot, and a ball for the spot."""
    drawn, arrow, ball = (
        [Marker(action=Marker.DELETEALL)],
        Vector3(x=0.4, y=0.05, z=0.05),
        Vector3(x=0.08, y=0.08, z=0.08),
    )
    for group, poses, color in (("approach", plan.approach, FOUND), ("spot_approach", plan.spot_approach, ANSWER)):
        drawn += [marker(unstamped(p.header), group, 0, Marker.ARROW, color, p.pose, arrow) for p in poses[:1]]
    drawn += [
        marker(unstamped(s.header), "spot", 0, Marker.SPHERE, ANSWER, Pose(position=s.point), ball) for s in plan.spot
    ]
    return MarkerArray(markers=drawn)
