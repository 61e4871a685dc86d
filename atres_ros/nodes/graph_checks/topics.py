"""A sensor's topics: their types, their QoS, their rates, and what their messages hold."""

from collections.abc import Iterator

import numpy as np
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs import msg

from atres_ros.doctor.findings import Finding
from atres_ros.errors import InputError
from atres_ros.mapping.inputs import Detections
from atres_ros.nodes.goals.outcome import GoalError
from atres_ros.nodes.graph_checks.probe import Probe
from atres_ros.nodes.inputs.cameras import inputs
from atres_ros.nodes.inputs.feed import Feed
from atres_ros.nodes.inputs.source import Observation, Source
from atres_ros.nodes.process import every
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import InputConfig
from atres_ros.readers.rgbd import PAIRED_S
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame

KEPT, ENOUGH = 8, 4  # messages
LARGE_BYTES = 512 * 1024  # Fast DDS's shared-memory segment, unless a profile sets another
RELIABLE = "make the publisher reliable, or give it a Fast DDS profile with a 64 MB shared-memory segment"
BLIND = "no valid reading", "uncover the sensor, and aim it at something in its range"
MEND = "choose another topic, or mend its publisher"


def topics_of(node: Node, kind: str) -> list[str]:
    """Those that something publishes."""
    named = [topic for topic, kinds in node.get_topic_names_and_types() if any(k.endswith(f"/{kind}") for k in kinds)]
    return sorted(topic for topic in named if node.count_publishers(topic))


def sensors_seen(node: Node) -> str:
    clouds = [topic for topic in topics_of(node, "PointCloud2") if "/atres/" not in topic]
    depths = [topic for kind in ("Image", "CompressedImage") for topic in topics_of(node, kind) if "depth" in topic]
    seen = [f"{kind} on {', '.join(topics)}" for kind, topics in (("clouds", clouds), ("depth", depths)) if topics]
    return f"published now: {' and '.join(seen) or 'no cloud or depth'}"


def listen(probe: Probe, node: Node, sources: list[Source]) -> None:
    for feed in (feed for source in sources for feed in source.feeds):
        every(node, 0.1, feed.connect)
    feeds = [feed for source in sources for feed in source.required.values()]
    probe.until(lambda: all(len(feed.messages) >= (1 if feed.latched else ENOUGH) for feed in feeds))


def check_feed(node: Node, parameter: str, feed: Feed, config: InputConfig, wait_s: float) -> Iterator[Finding]:
    kind, publishers = inputs(config)[parameter], node.get_publishers_info_by_topic(feed.topic)
    offers = [p.qos_profile for p in publishers if p.topic_type.endswith((f"/{kind}", f"/Compressed{kind}"))]
    if not offers:
        is_main = parameter in ("cloud_topic", "depth_topic")
        seen = sensors_seen(node) if is_main else f"{kind} topics: {', '.join(topics_of(node, kind)) or 'none'}"
        fix = f"start its driver in this ROS_DOMAIN_ID, or set {parameter} to a {kind} topic; {seen}"
        yield Finding("FAULT", "topic", f"{feed.topic}: {feed.problem}", fix)
        return
    if feed.problem.startswith("QoS"):
        fix = "set input.reliability and input.durability to auto"
        yield Finding("warn" if feed.messages else "FAULT", "qos", f"{feed.topic}: {feed.problem}", fix)
        return
    is_offered = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    is_lossy = not is_offered or config.reliability == "best_effort"
    reliable = "set input.reliability to auto" if is_offered else RELIABLE
    if not feed.messages:
        fix = "see that the sensor runs and is not paused, or give a longer --wait"
        fix += f"; large best-effort messages may all be lost, so {reliable}" if is_lossy else ""
        yield Finding("FAULT", "topic", f"{feed.topic}: its publisher sent nothing in {wait_s:g} s", fix)
        return
    if feed.latched or len(feed.messages) > 1 or parameter.endswith("info_topic"):
        yield Finding("ok", "topic", f"{feed.topic}: {kind}, {'latched' if feed.latched else f'{feed.rate_hz:.1f} Hz'}")
    else:
        fix = f"publish more often than input.max_age_s ({config.max_age_s:g} s), raise that, or latch a map"
        yield Finding("warn", "topic", f"{feed.topic}: only one message in {wait_s:g} s", fix)
    if is_lossy and (size := len(getattr(feed.messages[-1], "data", ""))) > LARGE_BYTES:
        yield Finding(
            "warn", "qos", f"{feed.topic}: best effort may lose most messages of {size / 1e6:.1f} MB", reliable
        )
    else:
        yield Finding("ok", "qos", f"{feed.topic}: {'best effort' if is_lossy else 'reliable'}")


def check_data(probe: Probe, source: Source) -> Iterator[Finding]:
    """Decoded as the node would, for long enough to see a moving camera's frames contradict each other."""
    config, color = source.config, source.required.get("color_topic")
    if color and (apart_s := _least_apart_s(list(source.main.messages), list(color.messages))) > PAIRED_S:
        text = f"depth and colour are stamped {apart_s:.2f} s apart, and must be within {PAIRED_S} s"
        yield Finding("FAULT", "data", text, "turn on the driver's synchronisation")
        return
    observations, errors = list[Observation](), list[GoalError]()

    def has_enough() -> bool:
        try:
            observations[-KEPT:] = [*observations[1 - KEPT :], *filter(None, [source.take()])]
        except GoalError as error:
            errors.append(error)
        return bool(observations) and (len(observations) == KEPT or not isinstance(observations[-1].data, Frame))

    try:
        probe.until(has_enough)
    except InputError as error:
        cause, _, fix = str(error).partition("; ")
        blind = Finding("FAULT", "data", *BLIND)
        yield blind if "no valid" in cause else Finding("FAULT", "data", cause, fix or MEND)
        return
    if not observations:
        if errors and color and repr(color.messages[-1].header.frame_id) in str(errors[-1]).partition(" to ")[2]:
            yield Finding("FAULT", "data", str(errors[-1]), "publish the driver's tf, or use depth aligned to colour")
        else:
            yield Finding("skip", "data", "it is not checked until it has its pose and its camera info")
        return
    if isinstance(data := observations[-1].data, Detections):
        yield Finding("ok", "data", f"{len(data.boxes)} detections")
        return
    cloud = data if isinstance(data, Cloud) else observations[-1].readings()
    assert cloud is not None
    if not len(cloud.valid):
        yield Finding("FAULT", "data", *BLIND)
    elif cloud.colors is None:
        fix = "set color_topic" if config.depth_topic else "use a cloud with rgb, or depth_topic and color_topic"
        yield Finding("warn", "data", f"{len(cloud.valid):,} points with no colour, so names are much weaker", fix)
    else:
        yield Finding("ok", "data", f"{len(cloud.valid):,} points with colour")


def _least_apart_s(depths: list[msg.Image], colors: list[msg.Image]) -> float:
    stamps = [[seconds(image.header.stamp) for image in images] for images in (depths, colors)]
    return float(np.abs(np.subtract.outer(*stamps)).min())
