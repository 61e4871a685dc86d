"""The latched topics that show the map."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from atres_ros.msg import MapStatus, PlaceArray, SceneObjectArray
from atres_ros.nodes.outputs.markers import map_markers
from atres_ros.nodes.outputs.object_messages import SceneMessages
from atres_ros.nodes.outputs.places import place_messages
from atres_ros.nodes.process import LATCHED
from atres_ros.nodes.sensor_messages import NOTHING, display_cloud
from atres_ros.nodes.snapshot import Snapshot
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
SHOWN_POINTS = 400_000  # at most, so that a large map costs no more to show than a room


def map_messages(scene: Scene, header: Header) -> tuple[SceneObjectArray, MarkerArray, PointCloud2]:
    """The listed objects, markers for the whole ones, and the cloud."""
    messages, cloud = SceneMessages(scene, header), scene.cloud or NOTHING
    objects = [messages.object(item.id) for item in scene.listed]
    markers = map_markers([item for item in objects if item.part_of == item.NO_WHOLE])
    shown = cloud.select(cloud.valid[:: len(cloud.points) // SHOWN_POINTS + 1])
    return SceneObjectArray(header=header, objects=objects), markers, display_cloud(shown, header)


class MapOutputs:
    def __init__(self, node: Node, on_change: Callable[[Snapshot | None], None]) -> None:
        self._on_change = on_change
        self._map_topics = (
            node.create_publisher(SceneObjectArray, "atres/objects", LATCHED),
            node.create_publisher(MarkerArray, "atres/object_markers", LATCHED),
            node.create_publisher(PointCloud2, "atres/scene_cloud", LATCHED),
        )
        self._place_topics = (
            node.create_publisher(PlaceArray, "atres/places", LATCHED),
            node.create_publisher(MarkerArray, "atres/place_markers", LATCHED),
        )
        self._places_basis: object = None
        self._status = node.create_publisher(MapStatus, "atres/map_status", LATCHED)
        self.header = Header()  # of what was last shown
        self._worker = ThreadPoolExecutor(1)
        self._waiting: Future[None] = Future()

    def show(self, snapshot: Snapshot | None) -> None:
        """On a thread of its own, which skips to the newest: a large map must not hold up the next keyframe."""
        self._on_change(snapshot)
        if snapshot:
            self.header = snapshot.header
        if self.header.frame_id:
            self._waiting.cancel()
            self._waiting = self._worker.submit(self._publish, snapshot.scene if snapshot else Scene(()), self.header)

    def status(self, status: MapStatus) -> None:
        self._status.publish(status)

    def _publish(self, scene: Scene, header: Header) -> None:
        try:
            for publisher, message in zip(self._map_topics, map_messages(scene, header), strict=True):
                publisher.publish(message)
            self._publish_places(scene, header)
        except Exception:  # the worker would swallow it
            log.exception("the map could not be published")

    def _publish_places(self, scene: Scene, header: Header) -> None:
        """Rooms are inferred anew only when the things in them have changed."""
        things = {(item.label, *item.center.round()) for item in scene.objects if item.is_whole}
        if (basis := (header.frame_id, scene.places, things)) != self._places_basis:
            for publisher, message in zip(self._place_topics, place_messages(scene, header), strict=True):
                publisher.publish(message)
            self._places_basis = basis
