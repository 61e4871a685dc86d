"""The arguments. The package is imported late, once a Ctrl-C can be caught, and to keep `--help` quick."""

import argparse
import logging
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, get_args

from atres_ros.cli.ending import as_process, exit_code

if TYPE_CHECKING:
    from atres_ros.config import Config

SCENE = (
    "a .ply or .pcd cloud, an .obj or .glb mesh, a folder of posed frames, a rosbag, a saved .atres scene, "
    "a .json object list, or 'example'"
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def parser() -> Parser:
    from atres_ros.config import Device, PerceptionConfig, Up

    settings = Parser(add_help=False)
    add = settings.add_argument_group("settings").add_argument
    add("--device", dest="set.device", choices=get_args(Device), help="what runs the models (default: auto)")
    add(
        "--up",
        dest="set.perception.up",
        choices=get_args(Up),
        help="the cloud's up axis; write --up=-y (default: auto)",
    )
    for name, summary in (
        ("unit", "of the input's lengths; auto is metres, checked"),
        ("preset", "time against accuracy in a scan"),
        ("scale", "the size of the scene's objects"),
    ):
        field = PerceptionConfig.model_fields[name]
        summary += f" (default: {field.default})"
        add(f"--{name}", dest=f"set.perception.{name}", choices=get_args(field.annotation), help=summary)
    add("--places", dest="set.places", metavar="F.yaml", help="named places, as polygons (default: infer the rooms)")
    add("--models", dest="set.models.folder", metavar="FOLDER", help="a folder that `atres fetch` filled")
    add("--llm", dest="set.language.llm_url", metavar="URL", help="an OpenAI-compatible endpoint to consult")
    add("--llm-model", dest="set.language.llm_model", metavar="NAME", help="the model to ask that endpoint for")
    add("--checkpoint", dest="set.checkpoint", metavar="DIR", help="use a model that `atres train` wrote")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="any setting, as in perception.max_views=10")

    bag = Parser(add_help=False)
    add = bag.add_argument_group("for a rosbag").add_argument
    add(
        "--topic",
        default="",
        help="the PointCloud2 or depth topic, DEPTH+COLOUR, DEPTH+none, or several with commas (default: the best)",
    )
    add("--fixed-frame", default="", metavar="FRAME", help="the frame of the results (default: map, odom or the root)")

    main = Parser(prog="atres", description="Find the object that a sentence describes in a point cloud.")
    commands = main.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, *parents: Parser) -> argparse.ArgumentParser:
        return commands.add_parser(name, parents=[*parents, settings], help=summary, description=summary)

    add = command("ground", "find an object, and ask when several fit", bag).add_argument
    add("scene", metavar="SCENE", help=SCENE)
    # With nargs="?", older Pythons take it for absent at the first option, and refuse `SCENE --json "sentence"`.
    add("sentence", help="what to find; leave it out with --audio").required = False
    add("--audio", type=Path, metavar="F.wav", help="take the sentence from a recording")
    add("--reply", action="append", default=[], metavar="TEXT", help="answer one question; may be repeated")
    add("--then", action="append", default=[], metavar="TEXT", help='a next sentence, such as "no, the other one"')
    add("--point", metavar="X,Y,Z", help='what "this one" or "there" points at; write --point=-1,2,0.5')
    add("--out", type=Path, metavar="F.atres", help="save the scene, with the names that were taught")
    add("--json", action="store_true", help="print one JSON result for each sentence, and never prompt")
    add("--explain", action="store_true", help="show the triples, the referents and each constraint's score")
    add(
        "--picture", type=Path, metavar="F.png", help="save a picture of each question's candidates, then of the result"
    )
    add("--mask", type=Path, metavar="F.ply", help="save the object's points, if it is found")

    add = command("ask", "answer a question about the room", bag).add_argument
    add("scene", metavar="SCENE", help=SCENE)
    add("question", help='such as "how many chairs are there?"')
    add("--json", action="store_true", help="print the answer as JSON")
    add("--picture", type=Path, metavar="F.png", help="save a picture of the objects that the answer rests on")

    add = command("view", "serve the viewer to a web browser", bag).add_argument
    add("scene", nargs="?", metavar="SCENE", help=SCENE)
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, default=8080, help="default: 8080")
    add("--max-upload-mb", type=float, default=200.0, metavar="MB", help="the largest upload (default: 200)")
    add("--audit", type=Path, metavar="F.jsonl", help="step through the dialogues that `atres generate` wrote")
    add("--verdicts", type=Path, metavar="F.json", help="where the audit keeps your verdicts")

    add = command("scan", "find a scene's objects", bag).add_argument
    add("scene", metavar="SCENE", help=SCENE)
    add("--out", type=Path, metavar="F.atres", help="save the scene")
    add("--json", action="store_true", help="print an object list")
    add("--points", action="store_true", help="print an object list, with each object's indices into the input")
    add("--timings", action="store_true", help="print the time of each stage to standard error")

    add = command("predict", "answer a file of queries, a JSON result a line", bag).add_argument
    add("queries", type=Path, metavar="QUERIES.jsonl", help='rows of {"id", "scene", "text", "replies"}')
    add("--explain", action="store_true", help="add the triples, the referents and each constraint's score")

    add = command("eval", "score ScanRefer, Multi3DRefer, Nr3D, Sr3D, ScanQA, or simulated dialogues").add_argument
    add("file", type=Path, metavar="FILE", help="a data set's .json or .csv, or a .jsonl of dialogues")
    add("--truth", type=Path, metavar="DIR", help="the true objects: ScanNet's scans, or object lists named SCAN.json")
    add("--scenes", type=Path, metavar="DIR", help="ground among the objects found in SCAN.atres, SCAN.ply or SCAN/")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--noise", type=float, metavar="P", help="dialogues: the chance of a wrong reply (default: 0)")
    add("--seed", type=int, metavar="S", help="dialogues: for the replies and the random selector (default: 0)")
    add("--compare", action="store_true", default=None, help="dialogues: compare the ways of choosing a question")
    add("--plots", type=Path, metavar="F.png", help="dialogues: plot success and candidates against rounds")
    add("--transcripts", type=Path, metavar="F.jsonl", help="dialogues: save every question and reply")

    add = command("generate", "make ambiguous sentences, and the questions that settle them").add_argument
    add("scenes", nargs="*", type=Path, metavar="SCENE", help="an object list, a saved scene, or a folder of them")
    add("--rooms", type=int, metavar="N", help="make up this many rooms too (default: 100 with no SCENE, else 0)")
    add("--out", type=Path, metavar="DIR", required=True, help="the folder for dialogues.jsonl and rooms/")
    add("--seed", type=int, default=0, metavar="S", help="default: 0")
    add("--reword", action="store_true", help="have the --llm endpoint reword the sentences")

    add = command("train", "train a network, and write its checkpoint").add_argument
    add("config", type=Path, metavar="CONFIG.yaml", help="such as config/train/smoke.yaml")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        required=True,
        help="the checkpoint's folder; a stopped training resumes in it",
    )
    summary = "in place of the config's data: a file of sentences or a folder of scans; may be repeated"
    add("--data", type=Path, action="append", default=[], metavar="PATH", help=summary)

    add = command("fetch", "download the models into a folder, for a robot with no network").add_argument
    add("folder", type=Path, metavar="FOLDER")

    add = command("doctor", "check the install, the models and a live robot, and name each fault's fix").add_argument
    add("--only", action="append", choices=("install", "models", "graph"), help="just this part; may be repeated")
    add("--namespace", metavar="NS", help="of the grounding node, and of relative topics (default: where it runs)")
    for name in ("cloud", "depth", "color", "info", "detections"):
        add(f"--{name}-topic", dest=f"input.{name}_topic", metavar="TOPIC", help="default: the running node's")
    add("--pose-topic", dest="pose.topic", metavar="TOPIC", help="default: the running node's, or else tf2")
    add("--fixed-frame", dest="pose.fixed_frame", metavar="FRAME", help="default: the running node's")
    add("--use-sim-time", action="store_true", help="with no node running: take the time from /clock")
    add("--remap", dest="remaps", action="append", default=[], metavar="FROM:=TO", help="as in /tf:=/robot/tf")
    add("--wait", dest="wait_s", type=float, default=5.0, metavar="S", help="for each thing to show up (default: 5)")
    return main


def config_from(args: argparse.Namespace) -> "Config":
    from atres_ros.config import Config, nest
    from atres_ros.errors import InputError

    flags = [
        f"{name[4:]}={value}" for name, value in vars(args).items() if name.startswith("set.") and value is not None
    ]
    flat: dict[str, str] = {}
    for setting in args.set + flags:
        name, equals, value = setting.partition("=")
        if not (equals and (name := name.strip())):
            raise InputError(f"bad setting {setting!r}: write NAME=VALUE")
        flat[name] = value
    return Config.checked(nest(flat))


def choose_in_bag(args: argparse.Namespace) -> None:
    """Put `--topic` and `--fixed-frame` into the SCENE, so that a command has only that to pass on."""
    if "scene" in args and (args.topic or args.fixed_frame):
        from atres_ros.errors import InputError
        from atres_ros.readers.read import Bag

        if args.scene is None:
            raise InputError("--topic and --fixed-frame need a rosbag as the SCENE")
        args.scene = Bag(args.scene, args.topic, args.fixed_frame)


def main(argv: list[str] | None = None) -> int:
    return (as_process if argv is None else exit_code)(partial(_run, argv))


def _run(argv: list[str] | None) -> int:
    args = parser().parse_args(argv)
    logging.basicConfig(format="atres: %(message)s")
    logging.getLogger("atres_ros").setLevel(logging.INFO)
    config = config_from(args)
    choose_in_bag(args)
    if (config.checkpoint or config.dialogue.checkpoint) and args.command not in ("fetch", "doctor"):
        import_module("atres_ros.api").configured_policy(config)  # refused before any scan
    return import_module(f"atres_ros.cli.{args.command}").run(args, config)
