"""Places, plans and unseen areas, as messages and as what RViz draws."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from atres_ros import msg
from atres_ros.floorplan.occupancy import CELL_M
from atres_ros.floorplan.rooms import inferred_rooms
from atres_ros.floorplan.space import Space
from atres_ros.nodes.outputs.markers import ANSWER, WHITE, marker, text_marker
from atres_ros.nodes.sensor_messages import unstamped, xyz
from atres_ros.scene.picture import FOUND
from atres_ros.scene.places import at_height
from atres_ros.scene.scene import Scene

NAMED, INFERRED = (255, 200, 60), (170, 170, 200)
UNSEEN = (230, 90, 200)
ARROW = Vector3(x=0.4, y=0.05, z=0.05)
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
    drawn, ball = [Marker(action=Marker.DELETEALL)], Vector3(x=0.08, y=0.08, z=0.08)
    for group, poses, color in (("approach", plan.approach, FOUND), ("spot_approach", plan.spot_approach, ANSWER)):
        drawn += [marker(unstamped(p.header), group, 0, Marker.ARROW, color, p.pose, ARROW) for p in poses[:1]]
    drawn += [
        marker(unstamped(s.header), "spot", 0, Marker.SPHERE, ANSWER, Pose(position=s.point), ball) for s in plan.spot
    ]
    return MarkerArray(markers=drawn)


def unseen_markers(areas: Sequence[msg.UnseenArea]) -> MarkerArray:
    """Each area's cells and its number, and an arrow for the best pose to see it from."""
    drawn, dot = [Marker(action=Marker.DELETEALL)], Vector3(x=CELL_M / 2, y=CELL_M / 2, z=CELL_M / 2)
    for number, area in enumerate(areas, 1):
        header, at = unstamped(area.center.header), area.center.point
        cells = marker(header, "cells", number, Marker.SPHERE_LIST, UNSEEN, Pose(), dot)
        cells.points = area.cells
        drawn += [cells, text_marker(header, "numbers", number, WHITE, np.array([at.x, at.y, at.z]), str(number))]
        drawn += [marker(header, "poses", number, Marker.ARROW, UNSEEN, p.pose, ARROW) for p in area.poses[:1]]
    return MarkerArray(markers=drawn)
