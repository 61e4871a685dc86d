"""`atres ground`"""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.dialogue.result import Result
from atres_ros.errors import InputError, one_line
from atres_ros.readers.cloud_files import write_ply
from atres_ros.scene.archive import save_scene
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
    if args.out:
        check_output(args.out, ".atres")
    point = _point(args.point) if args.point else None
    if (args.sentence is None) == (args.audio is None):
        raise InputError("give a sentence, or a recording of it with --audio" + ", not both" * bool(args.audio))
    speech = read_speech(args.audio) if args.audio else []
    config = config.with_screen() if args.picture else config
    scene = api.scan(args.scene, config)
    if args.mask and scene.cloud is None:
        raise InputError(f"{args.scene}: an object list has no points to save as a mask")
    sentence = _heard(args.audio, speech, scene, config) if args.audio else args.sentence
    session, replies, results = api.Session(scene, config), iter(args.reply), list[Result]()
    if point:
        session.point_at(point)

    def ask(result: Result) -> str | None:
        if args.picture:
            _draw(args.picture, session.scene, text, result)
            print(f"The candidates are shown in {args.picture}.", file=sys.stderr)
        return _prompt(result)

    for text in (sentence, *args.then):
        if results:  # before the next one's questions
            _print(results[-1], session.scene, args, len(results) - 1, sentence)
        results.append(session.ground(text, replies, None if args.json else ask))
    result, scene = results[-1], session.scene
    if args.out:
        save_scene(scene, args.out)
    elif any(one.lesson for one in results):
        log.warning("what was taught is not kept; save it with --out F.atres")
    has_mask = result.status == "found" and bool(result.selected)  # a place has none
    if args.mask and has_mask:
        write_ply(args.mask, scene.mask(list(result.selected)))
    elif args.mask:
        _remove_mask(args.mask)
    if args.picture:
        _draw(args.picture, scene, text, result)
    _print(result, scene, args, len(results) - 1, sentence)
    return NO_MASK if args.mask and not has_mask else 0


def _draw(path: Path, scene: Scene, sentence: str, result: Result) -> None:
    """The numbered candidates while a choice is open, and else what was found."""
    from atres_ros.scene.contact_sheet import question_picture  # late: slow to import
    from atres_ros.scene.picture import save_picture, save_png

    caption = f'"{sentence}": {result.question or result.message}'
    if result.choices and (result.question or result.status == "ambiguous"):
        numbered = [candidate.object.id for candidate in result.choices[:MAX_NUMBERED]]
        save_png(path, question_picture(scene, numbered, result.landmarks, caption))
    else:
        save_picture(path, scene, list(result.selected), caption)


def _point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError as error:
        raise InputError(f"--point {text!r:.40}: write X,Y,Z in metres") from error
    return x, y, z


def _print(result: Result, scene: Scene, args: Namespace, number: int, first: str) -> None:
    if args.json:
        heard = {"heard": first} if args.audio and not number else {}
        print(json.dumps({"id": number} | result.to_json(args.explain) | heard))
    else:
        print("\n".join([f"{result.status}: {result.message}", *_listing(result), *_plan(result), *_unseen(result)]))
        if result.question:
            print(f"open question: {result.question}")
        if args.explain:
            print("\n".join(_explanation(result, scene)))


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
    for number, candidate in enumerate(result.choices, 1):
        item, is_open = candidate.object, result.status == "ambiguous" or result.destination_candidates
        if item.id in result.selected or (is_open and number <= MAX_NUMBERED):
            center, size = (", ".join(f"{value:.2f}" for value in vector) for vector in (item.center, item.size))
            lines.append(
                f"  {number}. {item.label} (id {item.id})  p={candidate.probability:.2f}  at ({center})  size ({size})"
            )
    if goal := result.destination:
        which = "not sure which" if goal.object_id is None else f"id {goal.object_id}"
        is_point = goal.object_id is None and result.plan is not None and result.plan.near is not None
        where = goal.name if goal.name in ("here", "there") else f"{goal.relation} the {goal.name}"
        lines.append(f"  command: {result.verb}, {where}" + f" ({which})" * (not is_point))
    elif result.verb:
        lines.append(f"  command: {result.verb}")
    for number, step in enumerate(result.steps, 1):
        found = f"id {', '.join(map(str, step.object_ids))}" if step.object_ids else step.status
        place = step.destination and step.destination.object_id
        lines.append(f"  step {number}: {step.text} ({found}{'' if place is None else f', to id {place}'})")
    return lines


def _plan(result: Result) -> list[str]:
    """Only for a command that is not about a name."""
    if not (result.verb and (plan := result.plan)) or result.lesson:
        return []
    points = [("stand at", pose.position) for pose in plan.approach[:1]]
    points += [] if plan.spot is None else [("put it at", tuple(plan.spot))]
    points += [("from", pose.position) for pose in plan.spot_approach[:1]]
    lines = [f"  {words} {_coordinates(point)}" for words, point in points]
    return lines + [f"  {plan.note}"] * bool(plan.note)


def _unseen(result: Result) -> list[str]:
    lines = []
    for area in result.unseen or ():
        view = f"look from {_coordinates(area.poses[0].position)}" if area.poses else "no free floor has a view"
        lines.append(f"  unseen: {area.name}, {area.area_m2:.1f} square metres at {_coordinates(area.center)}; {view}")
    return lines


def _coordinates(point: Iterable[float]) -> str:
    return f"({', '.join(f'{value:.2f}' for value in point)})"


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
