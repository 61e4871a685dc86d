"""Listen as the grounding node does, with its settings, and say what stands in its way."""

from collections.abc import Iterator
from contextlib import closing

from atres_ros.doctor.findings import Finding
from atres_ros.doctor.request import Request
from atres_ros.errors import AtresError, one_line
from atres_ros.nodes.graph_checks.clocks import check_clock, check_stamps
from atres_ros.nodes.graph_checks.frames import check_frames
from atres_ros.nodes.graph_checks.probe import Probe
from atres_ros.nodes.graph_checks.running import Setup, check_node
from atres_ros.nodes.graph_checks.topics import KEPT, check_data, check_feed, listen, sensors_seen
from atres_ros.nodes.inputs.cameras import cameras_of
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.source import Source


def check_graph(request: Request) -> Iterator[Finding]:
    with closing(Probe(request.wait_s)) as probe:
        try:
            scout = probe.node(request.namespace or "")
            setup = yield from check_node(probe, scout, request)
            if setup is None and not request.settings:
                yield Finding("skip", "topics", f"give --cloud-topic or --depth-topic; {sensors_seen(scout)}")
            else:
                yield from _check_input(probe, setup or Setup(request.namespace or "", request.use_sim_time), request)
        except AtresError as error:
            yield Finding("FAULT", "settings", one_line(error).rstrip(":"), "correct that parameter or flag")


def _check_input(probe: Probe, setup: Setup, request: Request) -> Iterator[Finding]:
    other_input = {"scene": "", "input.depth_topic": "", "input.detections_topic": ""}
    replaces_input = any(name in request.settings for name in (*other_input, "input.cloud_topic"))
    config = setup.config.changed((other_input if replaces_input else {}) | request.settings)
    if config.scene:
        yield Finding("skip", "topics", f"the node serves {config.scene}, and needs no sensor")
        return
    remaps = [word for rule in (*request.remaps, *setup.remaps) for word in ("-r", rule)]
    node = probe.node(setup.namespace, "-p", f"use_sim_time:={setup.use_sim_time}", *remaps)
    poses = Poses(node, config.pose)
    yield (clock := check_clock(probe, node, setup.use_sim_time))
    cameras = cameras_of(config.input)
    sources = [Source(node, name, own, config.perception, poses, KEPT) for name, own in cameras.items()]
    listen(probe, node, sources)
    for source in sources:
        for parameter, feed in source.required.items():
            yield from check_feed(node, parameter, feed, source.config, probe.wait_s)
        if all(feed.messages for feed in source.required.values()):
            yield from check_data(probe, source)
        if (main := source.main).messages:
            if clock.level != "FAULT" and not main.latched:
                yield check_stamps(node, main, setup.use_sim_time)
            yield check_frames(probe, main, poses, config)
        else:
            yield Finding("skip", "frames", "frames and stamps are not checked until data comes")
