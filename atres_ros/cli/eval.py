"""`atres eval`"""

import json
from argparse import Namespace
from dataclasses import asdict

from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.evaluation.dialogue_metrics import by_ambiguity, dialogue_scores, dialogue_table
from atres_ros.evaluation.dialogues import play_file, save_transcripts
from atres_ros.evaluation.plots import new_figure, save_plots
from atres_ros.evaluation.referring import evaluate
from atres_ros.scene.files import check_output

FOR_SENTENCES = ("truth", "scenes")
FOR_DIALOGUES = ("noise", "seed", "compare", "plots", "transcripts")


def run(args: Namespace, config: Config) -> int:
    is_dialogues = args.file.suffix.lower() == ".jsonl"
    for option in FOR_SENTENCES if is_dialogues else FOR_DIALOGUES:
        if getattr(args, option) is not None:
            raise InputError(
                f"{args.file}: --{option} is {'not' if is_dialogues else 'only'} for a .jsonl of dialogues"
            )
    print(_dialogues(args, config) if is_dialogues else _sentences(args, config))
    return 0


def _sentences(args: Namespace, config: Config) -> str:
    if args.truth is None:
        raise InputError(f"{args.file}: give --truth, the folder of ScanNet scans or object lists that it refers to")
    report = evaluate(args.file, args.truth, args.scenes, config)
    return json.dumps(asdict(report)) if args.json else report.table()


def _dialogues(args: Namespace, config: Config) -> str:
    noise, seed, max_rounds = args.noise or 0.0, args.seed or 0, config.dialogue.max_rounds
    if not 0 <= noise <= 1:
        raise InputError(f"--noise must be from 0 to 1 (got {noise})")
    if args.transcripts:
        check_output(args.transcripts, ".jsonl", args.file)
    if args.plots:
        check_output(args.plots, ".png")
        figure = new_figure()

    played = play_file(args.file, config, noise, seed, bool(args.compare))
    groups = played if args.compare else by_ambiguity(played["product"])
    if args.transcripts:
        save_transcripts(played, args.transcripts)
    if args.plots:
        save_plots(figure, groups, max_rounds, args.plots)
    if not args.json:
        heading = f"dialogues with a simulated operator; noise: {noise:g}, seed: {seed}, most rounds: {max_rounds}"
        return f"{heading}\n\n{dialogue_table(groups)}"
    selectors = {
        name: {kind: dialogue_scores(some) for kind, some in by_ambiguity(group).items()}
        for name, group in played.items()
    }
    return json.dumps({"noise": noise, "seed": seed, "max_rounds": max_rounds, "selectors": selectors})
