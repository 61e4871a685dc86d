"""Which topics the input settings name, for each of one or several cameras."""

from atres_ros.errors import InputError
from atres_ros.nodes.settings import InputConfig
from atres_ros.readers.rgbd import info_topic_of

PER_CAMERA = ("cloud_topic", "depth_topic", "color_topic", "info_topic", "color_info_topic")


def cameras_of(config: InputConfig) -> dict[str, InputConfig]:
    """Each camera's own settings, by its name. The topic parameters list theirs with commas, in one order."""
    if config.detections_topic:
        return {config.detections_topic: config}
    lists = {
        name: [part.strip() for part in getattr(config, name).split(",")] for name in (*PER_CAMERA, "camera_names")
    }
    count = len(lists["depth_topic" if config.depth_topic else "cloud_topic"])
    if all(lists["depth_topic"]):
        lists["cloud_topic"] = [""]  # it has a default, and is not used
    for name, values in lists.items():
        if any(values) and len(values) != count:
            raise InputError(f"bad setting input.{name}: it lists {len(values)}, and there are {count} cameras")
    lists = {name: values if any(values) else [""] * count for name, values in lists.items()}
    configs = [config.model_copy(update={name: lists[name][n] for name in PER_CAMERA}) for n in range(count)]
    defaults = _names([own.depth_topic or own.cloud_topic for own in configs])
    names = [given or default for given, default in zip(lists["camera_names"], defaults, strict=True)]
    if len(set(names)) < count:
        raise InputError(f"bad setting input.camera_names: two cameras are alike among {', '.join(names)}")
    return {
        name: own.model_copy(
            update={"info_topic": own.info_topic or (own.depth_topic and info_topic_of(own.depth_topic))}
        )
        for name, own in zip(names, configs, strict=True)
    }


def inputs(config: InputConfig) -> dict[str, str]:
    """One camera's topic parameters that are in use, the main one first, and the type of each."""
    if config.detections_topic:
        return {"detections_topic": "Detection3DArray"}
    if not config.depth_topic:
        return {"cloud_topic": "PointCloud2"}
    optional = {"color_topic": "Image", "color_info_topic": "CameraInfo"} if config.color_topic else {}
    given = {name: kind for name, kind in optional.items() if getattr(config, name)}
    return {"depth_topic": "Image", "info_topic": "CameraInfo"} | given


def _names(topics: list[str]) -> list[str]:
    """The first namespace that tells the topics apart, such as `head` and `wrist`; else the whole topics."""
    levels = zip(*(topic.strip("/").split("/") for topic in topics), strict=False)
    return next((list(level) for level in levels if len(set(level)) == len(topics)), topics)
