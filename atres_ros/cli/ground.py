"""`atres ground`"""

import json
import logging
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.dialogue.result import Result
from atres_ros.errors import InputError, one_line
from atres_ros.readers.cloud_files import write_ply
from atres_ros.scene.files import check_output
from atres_ros.scene.scene import Scene
from atres_ros.speech.recognizer import Recognizer
from atres_ros.speech.recording import NO_SPEECH, read_speech, transcribe

log = logging.getLogger(__name__)
NO_MASK = 3  # the exit code that stops `atres ground ... --mask F && use F`


def run(args: Namespace, config: Config) -> int:
    for path, suffix in ((args.picture, ".png"), (args.mask, ".ply")):
        if path:
            check_output(path, suffix, Path(args.scene))
    if (args.sentence is None) == (args.audio is None):
        raise InputError("give a sentence, or a recording of it with --audio" + ", not both" * bool(args.audio))
    speech = read_speech(args.audio) if args.audio else []
    scene = api.scan(args.scene, config)
    if args.mask and scene.cloud is None:
        raise InputError(f"{args.scene}: an object list has no points to save as a mask")
    sentence = _heard(args.audio, speech, scene, config) if args.audio else args.sentence
    result = api.ground(scene, sentence, args.reply, None if args.json else _prompt, config)
    if args.mask and result.status == "found":
        write_ply(args.mask, scene.mask(list(result.selected)))
    elif args.mask:
        _remove_mask(args.mask)
    if args.picture:
        from atres_ros.scene.picture import save_picture

        marked = [c.object.id for c in result.candidates[:MAX_NUMBERED]] if result.status == "ambiguous" else None
        caption = f'"{sentence}": {result.question or result.message}'
        save_picture(args.picture, scene, marked or list(result.selected), caption, numbered=bool(marked))
    if args.json:
        print(json.dumps({"id": 0} | result.to_json(args.explain) | ({"heard": sentence} if args.audio else {})))
    else:
        print("\n".join([f"{result.status}: {result.message}", *_listing(result)]))
        if result.question:
            print(f"open question: {result.question}")
        if args.explain:
            print("\n".join(_explanation(result, scene)))
    return NO_MASK if args.mask and result.status != "found" else 0


def _remove_mask(path: Path) -> None:
    """A script that reads the file next must not get the mask of an earlier run."""
    existed = path.exists()
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: no object was found, and the earlier file cannot be removed: {one_line(error)}"
        ) from error
    log.warning("%s is %s, since no object was found for sure", path, "removed" if existed else "not written")


def _heard(path: Path, speech: list[np.ndarray], scene: Scene, config: Config) -> str:
    heard = transcribe(speech, Recognizer(config), [item.label for item in scene.objects])
    if not heard.text:
        raise InputError(f"{path}: {NO_SPEECH}")
    if not heard.is_sure:
        raise InputError(f"{path}: the speech is unclear, perhaps {heard.text!r:.80}; record it again, or type it")
    log.info("heard %r", heard.text)
    return heard.text


def _prompt(result: Result) -> str | None:
    print(result.message, *_listing(result), f"{result.question} ", sep="\n", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline() if sys.stdin else ""
    if not line or not sys.stdin.isatty():
        print(line.strip(), file=sys.stderr)
    return line or None


def _listing(result: Result) -> list[str]:
    lines = []
    for number, candidate in enumerate(result.candidates, 1):
        item = candidate.object
        if item.id in result.selected or (result.status == "ambiguous" and number <= MAX_NUMBERED):
            center, size = (", ".join(f"{value:.2f}" for value in vector) for vector in (item.center, item.size))
            lines.append(
                f"  {number}. {item.label} (id {item.id})  p={candidate.probability:.2f}  at ({center})  size ({size})"
            )
    if goal := result.destination:
        which = "not sure which" if goal.object_id is None else f"id {goal.object_id}"
        lines.append(f"  command: {result.verb}, {goal.relation} the {goal.name} ({which})")
    elif result.verb:
        lines.append(f"  command: {result.verb}")
    for number, step in enumerate(result.steps, 1):
        found = f"id {', '.join(map(str, step.object_ids))}" if step.object_ids else step.status
        place = step.destination and step.destination.object_id
        lines.append(f"  step {number}: {step.text} ({found}{'' if place is None else f', to id {place}'})")
    return lines


def _explanation(result: Result, scene: Scene) -> list[str]:
    lines = ["triples:"] if result.triples else []
    for triple in result.triples:
        attributes = f" [{', '.join(triple.attributes)}]" if triple.attributes else ""
        lines.append(f"  ({triple.target}{attributes}, {triple.relation or '-'}, {triple.referent or '-'})")
    if result.viewpoint:
        lines.append(f"viewpoint: {result.viewpoint}")
    for reason in result.reasons:
        if reason.type == "class":
            lines.append(f"{scene.object(reason.object_id).label} (id {reason.object_id}):")
        score = "unseen" if reason.score is None else f"{reason.score:.2f}"
        referents = "".join(f"  {scene.object(n).label} (id {n})" for n in reason.referent_ids)
        lines.append(f"  {reason.text:30} fit {score:6}  log odds {reason.log_odds:+.2f}{referents}")
    return lines
