"""A tab's 3D view: the scene, and marks on some of its objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import viser
from viser.transforms import SO3

from atres_ros.floorplan.plan import Plan
from atres_ros.floorplan.rooms import inferred_rooms
from atres_ros.floorplan.space import Space
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.geometry import UprightBox, make_pose, transform, unit
from atres_ros.scene.picture import EDGES, LANDMARK, OTHER
from atres_ros.scene.places import at_height
from atres_ros.scene.render import spacing
from atres_ros.scene.scene import Scene, SceneObject
from atres_ros.web.cutaway import Cutaway
from atres_ros.web.framing import UP, Framing
from atres_ros.web.labels import Label, Viewport, label_under, laid_out
from atres_ros.web.markup import Color
from atres_ros.web.picking import box_under, depth_on_boxes, depth_on_points, mask_under
from atres_ros.web.tab import Tab

PLACE, PLANNED, POINTED = (190, 160, 255), (0, 220, 220), (255, 90, 200)
ARROW_M, DOT_M = 0.4, 0.05
MAX_POINTS = 400_000  # drawn of one cloud or mask
CEILING_M = 2.0  # over the lowest points
WALL_M = 2.5  # a listed box that is longer is drawn faint, so that it hides nothing
REFRESH_S = 0.2  # between two layouts of the labels while the camera moves
NUMBER_SCALE, MARK_SCALE, NAME_SCALE = 1.3, 1.1, 0.9  # of viser's 12 px text
TINT = 0.55  # the share of a mark in the colour of its points
MAX_LETTERS = 40  # of a name


@dataclass(frozen=True)
class Mark:
    object_id: int
    color: Color
    label: str = ""
    is_tinted: bool = True  # false keeps the colours of its points


class Drawing:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._client, self._canvas = tab, tab.client, tab.client.scene
        self.scene = Scene(())
        self._framing = Framing(self.scene)
        self._point_m = 0.01
        self.marks: Sequence[Mark] = ()
        self._masks: dict[int, np.ndarray] = {}  # the points drawn of each marked object
        self._points = np.empty((0, 3))  # drawn of the cloud, before any wall is cut away
        self._cutaway = Cutaway(self._points)
        self._tiles: dict[int, viser.PointCloudHandle] = {}
        self._labels: list[Label] = []
        self._is_refresh_due = False
        with tab.gui.add_folder("View", expand_by_default=False, order=1e9):
            self._names = tab.gui.add_checkbox("Names", False)
            self._rooms = tab.gui.add_checkbox("Rooms", False)
            self._ceiling = tab.gui.add_checkbox("Ceiling", False)
            self._walls = tab.gui.add_checkbox("Near walls", False)
            self._alone = tab.gui.add_checkbox("Masks only", False)
            tab.button("Reset the camera", self._aim)
        tab.on_change(self._names, self._refresh)
        tab.on_change(self._rooms, self._draw_places)
        tab.on_change(self._walls, self._refresh)
        tab.on_change(self._ceiling, self._draw_cloud)
        tab.on_change(self._alone, self._draw_cloud)
        tab.on_report.append(self._refresh_soon)
        self._aspect = self._client.camera.aspect

        @self._client.camera.on_update
        async def _(camera: viser.CameraHandle) -> None:
            if abs(camera.aspect - self._aspect) > 0.01:  # the window or the panel was resized
                self._aspect = camera.aspect
                camera.fov = self._framing.fov(self._aspect)
            self._refresh_soon()

    def show(self, scene: Scene) -> None:
        """With no marks, from the starting camera."""
        self.scene, self._framing = scene, Framing(scene)
        self._names.value = scene.cloud is None  # type: ignore[misc]
        self._ceiling.value = self._walls.value = self._framing.is_one_view  # type: ignore[misc]
        self._alone.value = False  # type: ignore[misc]
        self._ceiling.visible = self._walls.visible = self._alone.visible = scene.cloud is not None
        self._rooms.value = bool(scene.places)  # type: ignore[misc]
        self._aim()
        self.mark(())
        self._draw_places()
        self._draw_cloud()
        self._canvas.remove_by_name("/boxes")
        for item in scene.objects if scene.cloud is None else ():
            self._draw_edges(f"/boxes/{item.id}/edges", item, OTHER, 1)
            self._draw_faces(f"/boxes/{item.id}/faces", item)

    def mark(self, marks: Sequence[Mark]) -> None:
        """Replace the marks. Of two on one object, the first counts. A landmark gets only its box."""
        self.marks = [mark for n, mark in enumerate(marks) if all(m.object_id != mark.object_id for m in marks[:n])]
        self._canvas.remove_by_name("/marks")
        self._masks = {}
        for mark in reversed(self.marks):  # where masks overlap, the last drawn shows
            item, name = self.scene.object(mark.object_id), f"/marks/{mark.object_id}"
            self._draw_edges(f"{name}/edges", item, mark.color, 3)
            if mark.color != LANDMARK and len((mask := _thinned(self.scene.mask([item.id]))).points):
                share = TINT * mark.is_tinted
                tinted = (1 - share) * mask.display_colors + share * np.array(mark.color)
                self._masks[item.id] = self._placed(mask)
                self._draw_points(f"{name}/mask", self._masks[item.id], tinted, 1.3 * self._point_m)
        self._refresh()

    def clicked(self, object_ids: Sequence[int], origin: np.ndarray, direction: np.ndarray) -> int | None:
        """Which of these marked objects has its label or its surface under a click's ray, with nothing in front."""
        viewport, direction = self._viewport(), unit(direction)
        if label := label_under(self._labels, viewport, origin + direction):
            return label.object_id if label.object_id in object_ids else None
        if self.scene.cloud is None:
            boxes = {item.id: self._box(item) for item in self.scene.objects}
            solid = [box for n, box in boxes.items() if n not in object_ids and box.size.max() <= WALL_M]
            return box_under({n: boxes[n] for n in object_ids}, solid, origin, direction)
        cut = [tile for tile, handle in self._tiles.items() if not handle.visible]
        masks = {n: self._masks[n] for n in object_ids if n in self._masks}
        shown = self._points[~np.isin(self._cutaway.tiles, cut)]
        return mask_under(masks, shown, origin, direction, self._point_m, viewport.focal_px)

    def point_under(self, origin: np.ndarray, direction: np.ndarray) -> np.ndarray | None:
        """Where a click's ray meets what is drawn, in the scene's frame. The place is marked until the next marks."""
        direction = unit(direction)
        if self.scene.cloud is None:
            boxes = [self._box(item) for item in self.scene.objects]
            depth = depth_on_boxes([box for box in boxes if box.size.max() <= WALL_M], origin, direction)
        else:
            cut = [tile for tile, handle in self._tiles.items() if not handle.visible]
            shown = self._points[~np.isin(self._cutaway.tiles, cut)]
            depth = depth_on_points(shown, origin, direction, self._point_m, self._viewport().focal_px)
        if not np.isfinite(depth):
            return None
        self._canvas.add_icosphere("/marks/point", DOT_M, POINTED, position=origin + depth * direction)
        return transform(np.linalg.inv(self._framing.pose), origin + depth * direction)

    def show_plan(self, plan: Plan) -> None:
        """The spot, and a line ahead from each best pose. They go with the next marks."""
        for name, poses in (("approach", plan.approach), ("spot_approach", plan.spot_approach)):
            for pose in poses[:1]:
                ends = transform(self._framing.pose, pose.position + ARROW_M * np.outer([0, 1], pose.direction))
                self._canvas.add_icosphere(f"/marks/{name}", DOT_M, PLANNED, position=ends[0])
                self._canvas.add_line_segments(
                    f"/marks/{name}-ahead", ends[None], PLANNED, thickness=3, thickness_units="screen"
                )
        if plan.spot is not None:
            self._canvas.add_icosphere("/marks/spot", DOT_M, PLANNED, position=transform(self._framing.pose, plan.spot))

    def _draw_places(self) -> None:
        self._canvas.remove_by_name("/places")
        scene, space = self.scene, Space(self.scene)
        for n, place in enumerate((scene.places or inferred_rooms(space)) if self._rooms.value else ()):
            points = transform(
                self._framing.pose, at_height(np.r_[place.polygon, [place.middle]], scene.up, space.floor_m)
            )
            edges = np.stack([points[:-1], np.roll(points[:-1], -1, 0)], 1)
            self._canvas.add_line_segments(f"/places/{n}/outline", edges, PLACE, thickness=2, thickness_units="screen")
            self._canvas.add_label(f"/places/{n}/name", place.name[:MAX_LETTERS], position=points[-1])

    def _aim(self) -> None:
        camera = self._client.camera
        with self._client.atomic():
            camera.position, camera.look_at = self._framing.eye, self._framing.look_at
            camera.up_direction, camera.fov = UP, self._framing.fov(self._aspect)
        self._refresh_soon()

    def _viewport(self) -> Viewport:
        camera, report = self._client.camera, self._tab.report
        pose = make_pose(SO3(camera.wxyz).as_matrix(), camera.position)
        return Viewport(pose, camera.fov, camera.aspect, report.height_px if report else camera.image_height)

    def _refresh_soon(self) -> None:
        if not self._is_refresh_due:
            self._is_refresh_due = True
            self._tab.later(REFRESH_S, self._refresh)

    def _refresh(self) -> None:
        """Redraw what depends on the camera."""
        self._is_refresh_due, viewport = False, self._viewport()
        boxes = [self._box(self.scene.object(mark.object_id)) for mark in self.marks if mark.color != LANDMARK]
        cut = set() if self._walls.value else self._cutaway.hiding(boxes, viewport.pose[:3, 3])
        with self._client.atomic():
            for tile, handle in self._tiles.items():
                handle.visible = tile not in cut
            self._draw_labels(viewport)

    def _draw_cloud(self) -> None:
        self._canvas.remove_by_name("/cloud")
        points, colors = self._shown_cloud()
        self._points, self._cutaway, self._tiles = points, Cutaway(points), {}
        for tile in np.unique(self._cutaway.tiles).tolist():
            own = self._cutaway.tiles == tile
            self._tiles[tile] = self._draw_points(f"/cloud/{tile}", points[own], colors[own], self._point_m)
        self._refresh()

    def _shown_cloud(self) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) points in the page's frame, and their colours."""
        if self._alone.value or self.scene.cloud is None or not len((cloud := _thinned(self.scene.cloud)).points):
            return np.empty((0, 3)), np.empty((0, 3))
        points, size = self._placed(cloud), self._framing.size
        self._point_m = 0.7 * spacing(points)
        # With no colours, height gives the eye something to go by.
        shades = np.interp(points[:, 2:] / max(size[2], 1e-3), [-0.5, 0.5], [0.4, 1.25])
        colors = shades * UNCOLORED if cloud.colors is None else cloud.colors
        shown = self._ceiling.value | (points[:, 2] < CEILING_M - size[2] / 2)
        return points[shown], colors[shown]

    def _draw_labels(self, viewport: Viewport) -> None:
        """Numbers come first, then the names of marked objects, then those of the largest others."""
        marked = {mark.object_id: mark for mark in self.marks}
        items = [self.scene.object(n) for n in sorted(marked, key=lambda n: not marked[n].label)]
        others = [item for item in self.scene.objects if item.id not in marked] if self._names.value else []
        items += sorted(others, key=lambda item: -np.linalg.norm(item.size))
        self._labels = laid_out((self._label(item, marked.get(item.id)) for item in items), viewport)
        self._canvas.remove_by_name("/labels")
        for label in self._labels:
            name = f"/labels/{label.object_id}"
            assert label.center is not None
            self._canvas.add_label(
                name, label.text, position=label.center, font_screen_scale=label.scale, anchor="center-center"
            )
            if label.is_pinned:
                line, color = np.array([[label.anchor, label.center]]), marked[label.object_id].color
                self._canvas.add_line_segments(f"{name}-leader", line, color, thickness=2, thickness_units="screen")

    def _label(self, item: SceneObject, mark: Mark | None) -> Label:
        box = self._box(item)
        top = box.pose[:3, 3] + UP * box.size[2] / 2
        if mark and mark.label:
            return Label(item.id, mark.label[:MAX_LETTERS], top, NUMBER_SCALE, is_pinned=True)
        return Label(item.id, (*item.names, item.label)[0][:MAX_LETTERS], top, MARK_SCALE if mark else NAME_SCALE)

    def _draw_points(self, name: str, points: np.ndarray, colors: np.ndarray, size_m: float) -> viser.PointCloudHandle:
        return self._canvas.add_point_cloud(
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

    def _box(self, item: SceneObject) -> UprightBox:
        return self._framing.box(self.scene.upright_box(item))

    def _placed(self, cloud: Cloud) -> np.ndarray:
        return transform(self._framing.pose, cloud.points)


def _thinned(cloud: Cloud) -> Cloud:
    """At random, since a stride would stripe an organised cloud."""
    valid = cloud.valid
    return cloud.select(np.random.default_rng(0).choice(valid, MAX_POINTS, False) if len(valid) > MAX_POINTS else valid)
