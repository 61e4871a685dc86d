"""A tab's 3D view: the scene, and marks on some of its objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import viser

from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.geometry import UprightBox, transform
from atres_ros.scene.picture import EDGES, OTHER
from atres_ros.scene.render import spacing
from atres_ros.scene.scene import Scene, SceneObject
from atres_ros.web.framing import UP, Framing, hit
from atres_ros.web.markup import Color
from atres_ros.web.tab import Tab

REFERENT = (40, 130, 255)
MAX_POINTS = 400_000  # drawn of one cloud or mask
CEILING_M = 2.0  # over the lowest points
WALL_M = 2.5  # a listed box that is longer is drawn faint, so that it hides nothing


@dataclass(frozen=True)
class Mark:
    object_id: int
    color: Color
    label: str = ""


class Drawing:
    def __init__(self, tab: Tab) -> None:
        self._client, self._canvas = tab.client, tab.client.scene
        self.scene = Scene(())
        self._framing = Framing(self.scene)
        self._point_m = 0.01
        self.marks: Sequence[Mark] = ()
        with tab.gui.add_folder("View", expand_by_default=False, order=1e9):
            self._names = tab.gui.add_checkbox("Names", False)
            self._ceiling = tab.gui.add_checkbox("Ceiling", False)
            self._alone = tab.gui.add_checkbox("Masks only", False)
            tab.button("Reset the camera", self._aim)
        tab.on_change(self._names, self._draw_names)
        tab.on_change(self._ceiling, self._draw_cloud)
        tab.on_change(self._alone, self._draw_cloud)
        self._aspect = self._client.camera.aspect

        @self._client.camera.on_update
        async def _(camera: viser.CameraHandle) -> None:
            if abs(camera.aspect - self._aspect) > 0.01:  # the window or the panel was resized
                self._aspect = camera.aspect
                camera.fov = self._framing.fov(self._aspect)

    def show(self, scene: Scene) -> None:
        """With no marks, from the starting camera."""
        self.scene, self._framing = scene, Framing(scene)
        self._names.value = scene.cloud is None  # type: ignore[misc]
        self._ceiling.value = self._framing.is_one_view  # type: ignore[misc]
        self._alone.value = False  # type: ignore[misc]
        self._ceiling.visible = self._alone.visible = scene.cloud is not None
        self.mark(())
        self._draw_cloud()
        self._canvas.remove_by_name("/boxes")
        for item in scene.objects if scene.cloud is None else ():
            self._draw_edges(f"/boxes/{item.id}/edges", item, OTHER, 1)
            self._draw_faces(f"/boxes/{item.id}/faces", item)
        self._aim()

    def mark(self, marks: Sequence[Mark]) -> None:
        """Replace the marks. Of two on one object, the first counts. A referent gets only its box."""
        self.marks = [mark for n, mark in enumerate(marks) if all(m.object_id != mark.object_id for m in marks[:n])]
        self._canvas.remove_by_name("/marks")
        for mark in reversed(self.marks):  # where masks overlap, the last drawn shows
            item, name = self.scene.object(mark.object_id), f"/marks/{mark.object_id}"
            self._draw_edges(f"{name}/edges", item, mark.color, 3)
            if mark.color != REFERENT and len((mask := _thinned(self.scene.mask([item.id]))).points):
                tinted = 0.45 * mask.display_colors + 0.55 * np.array(mark.color)
                self._draw_points(f"{name}/mask", self._placed(mask), tinted, 1.3 * self._point_m)
            self._draw_label(f"{name}/label", item, mark.label or item.label, 1.1)
        self._draw_names()

    def clicked(self, object_ids: Sequence[int], origin: np.ndarray, direction: np.ndarray) -> int | None:
        """The position in `object_ids` of the one that a click's ray hits."""
        return hit([self._box(self.scene.object(n)) for n in object_ids], origin, direction)

    def _aim(self) -> None:
        camera = self._client.camera
        with self._client.atomic():
            camera.position, camera.look_at = self._framing.eye, self._framing.look_at
            camera.up_direction, camera.fov = UP, self._framing.fov(self._aspect)

    def _draw_cloud(self) -> None:
        self._canvas.remove_by_name("/cloud")
        if self._alone.value or self.scene.cloud is None or not len((cloud := _thinned(self.scene.cloud)).points):
            return
        points, size = self._placed(cloud), self._framing.size
        self._point_m = 0.7 * spacing(points)
        # With no colours, height gives the eye something to go by.
        shades = np.interp(points[:, 2:] / max(size[2], 1e-3), [-0.5, 0.5], [0.4, 1.25])
        colors = shades * UNCOLORED if cloud.colors is None else cloud.colors
        shown = self._ceiling.value | (points[:, 2] < CEILING_M - size[2] / 2)
        self._draw_points("/cloud/points", points[shown], colors[shown], self._point_m)

    def _draw_names(self) -> None:
        self._canvas.remove_by_name("/names")
        marked = {mark.object_id for mark in self.marks}
        for item in self.scene.objects if self._names.value else ():
            if item.id not in marked:
                self._draw_label(f"/names/{item.id}", item, item.label, 0.7)

    def _draw_points(self, name: str, points: np.ndarray, colors: np.ndarray, size_m: float) -> None:
        self._canvas.add_point_cloud(
            name, points, colors.astype(np.uint8), point_size=size_m, precision="float32", point_shading="flat"
        )

    def _draw_edges(self, name: str, item: SceneObject, color: Color, width_px: int) -> None:
        edges = self._box(item).corners()[np.array(EDGES)]
        self._canvas.add_line_segments(name, edges, color, thickness=width_px, thickness_units="screen")

    def _draw_faces(self, name: str, item: SceneObject) -> None:
        box = self._box(item)
        half_turn = np.arctan2(box.pose[1, 0], box.pose[0, 0]) / 2
        self._canvas.add_box(
            name,
            item.color or UNCOLORED,
            box.size,
            opacity=0.1 if box.size.max() > WALL_M else 0.7,
            wxyz=(np.cos(half_turn), 0, 0, np.sin(half_turn)),
            position=box.pose[:3, 3],
        )

    def _draw_label(self, name: str, item: SceneObject, label: str, scale: float) -> None:
        box = self._box(item)
        top = box.pose[:3, 3] + UP * box.size[2] / 2
        self._canvas.add_label(name, label[:60], position=top, font_screen_scale=scale, anchor="bottom-center")

    def _box(self, item: SceneObject) -> UprightBox:
        return self._framing.box(self.scene.upright_box(item))

    def _placed(self, cloud: Cloud) -> np.ndarray:
        return transform(self._framing.pose, cloud.points)


def _thinned(cloud: Cloud) -> Cloud:
    """At random, since a stride would stripe an organised cloud."""
    valid = cloud.valid
    return cloud.select(np.random.default_rng(0).choice(valid, MAX_POINTS, False) if len(valid) > MAX_POINTS else valid)
