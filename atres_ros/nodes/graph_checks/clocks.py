"""Whether the node, `/clock` and the sensor's stamps tell the same time."""

from rclpy.node import Node

from atres_ros.doctor.findings import Finding
from atres_ros.nodes.detection_messages import header_of
from atres_ros.nodes.graph_checks.frames import newest_header
from atres_ros.nodes.graph_checks.probe import Probe
from atres_ros.nodes.inputs.feed import Feed
from atres_ros.nodes.outputs.diagnostics import SKEW_S
from atres_ros.nodes.process import now_s
from atres_ros.nodes.sensor_messages import seconds


def check_clock(probe: Probe, node: Node, use_sim_time: bool) -> Finding:
    if not use_sim_time:
        if _has_clock(node):
            fix = "use_sim_time:=true, if the sensor is a simulator or a bag"
            return Finding("warn", "clock", "/clock is published, and use_sim_time is off", fix)
        return Finding("ok", "clock", "the system's")
    if not (start_s := probe.until(lambda: now_s(node))):
        fix = "start the simulator, play the bag with --clock, or use_sim_time:=false"
        return Finding("FAULT", "clock", "use_sim_time is on, and no time comes on /clock", fix)
    if not probe.until(lambda: now_s(node) != start_s):
        return Finding("warn", "clock", f"/clock stands at {start_s:.1f} s", "resume the simulator or the bag")
    return Finding("ok", "clock", f"simulated, at {start_s:.1f} s")


def check_stamps(node: Node, feed: Feed, use_sim_time: bool) -> Finding:
    if not seconds(newest_header(feed).stamp):
        text = "they are zero, so the pose at a picture and a second look cannot be had"
        return Finding("warn", "stamps", text, "have the driver stamp its messages")
    stamps = [header_of(message).stamp for message in list(feed.messages)]
    if len(stamps) > 2 and stamps[0] == stamps[-1]:
        return Finding("FAULT", "stamps", "they do not change", "restart the driver, or resume the simulator")
    if staleness := feed.staleness():
        return Finding("FAULT", "stamps", staleness, "restart the driver; over a slow link, lower its rate or compress")
    text = f"{abs(feed.lag_s):.2f} s {'behind' if feed.lag_s >= 0 else 'ahead of'} the clock"
    if abs(feed.lag_s) <= SKEW_S:
        return Finding("ok", "stamps", text)
    if use_sim_time:
        fix = "give the sensor's node use_sim_time:=true too, or neither"
    elif _has_clock(node):
        fix = "use_sim_time:=true"
    else:
        fix = "synchronise the computers, as with chrony; for a bag, play it with --clock, and use_sim_time:=true"
    return Finding("FAULT", "stamps", text, fix)


def _has_clock(node: Node) -> bool:
    return bool(node.count_publishers(node.resolve_topic_name("/clock")))
