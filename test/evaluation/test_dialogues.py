import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from rooms import BLACK, BLUE, CHAIR, DESK, DESK_CHAIR, DOOR_CHAIR, RED_MUG, WINDOW_CHAIR, room, thing

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config
from atres_ros.dialogue.policy import Policy
from atres_ros.evaluation.dialogues import play_file
from atres_ros.evaluation.selectors import GreedySelector, RandomSelector, TopKSelector
from atres_ros.evaluation.transcript import play, with_max_rounds

CHAIRS = [WINDOW_CHAIR, DESK_CHAIR, DOOR_CHAIR]
ROWS = [
    {"id": "a", "text": "the chair", "targets": [DESK_CHAIR], "ambiguity": "both", "candidates": CHAIRS},
    {"id": "b", "text": "the mug", "targets": [RED_MUG], "ambiguity": "attribute"},
    {"id": "c", "text": "the desk", "targets": [DESK]},
]


class Mute(Policy):
    def ask(self, state, asked):
        return None


@pytest.fixture
def file(lists):
    (path := lists / "dialogues.jsonl").write_text(
        "\n".join(json.dumps(row | {"scene": "office.json"}) for row in ROWS)
    )
    return path


@pytest.fixture
def figures(file, capsys):
    def run(*options):
        assert main(["eval", str(file), "--json", *map(str, options)]) == 0
        return json.loads(capsys.readouterr().out)["selectors"]

    return run


def test_each_kind_of_ambiguity_is_scored(figures):
    splits = figures()["product"]
    assert {kind: (s["rows"], s["ts"], s["acc"]) for kind, s in splits.items()} == {
        "attribute": (1, 1, 1),
        "both": (1, 1, 1),
        "overall": (3, 1, 1),
    }
    assert splits["both"]["f1"] == 1
    assert splits["attribute"]["avg_r"] == 1


def test_an_operator_who_always_errs_misleads(figures):
    assert figures("--noise", 1)["product"]["attribute"]["acc"] == 0


def test_the_comparison(figures):
    selectors = figures("--compare")
    overall = {name: splits["overall"] for name, splits in selectors.items()}
    assert list(overall) == ["no questions", "random", "greedy", "top-K", "information gain", "gain with numbers"]
    assert (overall["no questions"]["rounds"], overall["no questions"]["acc"]) == (0, 0.3333)
    assert overall["greedy"]["acc"] == overall["information gain"]["acc"] == 1
    assert selectors["gain with numbers"] == figures()["product"]
    assert selectors == figures("--compare")


def test_a_checkpoint_joins_the_comparison_and_ranks_for_top_k(file, monkeypatch, tmp_path):
    class Learned(Mute):
        def ranked(self, state):
            return [trait for trait in state.unasked() if trait.words == "black"]

    monkeypatch.setattr("atres_ros.learning.policy.load_policy", lambda folder, device: Learned())
    (tmp_path / "config.json").write_text(json.dumps({"version": 1, "model": "dialogue", "sha256": ""}))
    played = play_file(file, Config(checkpoint=str(tmp_path)), compare=True)
    asked = {name: [exchange.question for exchange in group[0].transcript.exchanges] for name, group in played.items()}
    assert (asked["learned"], asked["top-K"][0]) == ([], "Is it black?")
    assert played["information gain"] == play_file(file, compare=True)["information gain"]


def test_transcripts_and_plots_are_saved(file, tmp_path, capsys):
    saved, plots = tmp_path / "said.jsonl", tmp_path / "plots.png"
    assert main(["eval", str(file), "--transcripts", str(saved), "--plots", str(plots)]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[:3] == ["overall", "3", "1.000"]
    _, mug, desk = map(json.loads, saved.read_text().splitlines())
    assert (mug["id"], mug["right"], desk["rounds"]) == ("b", True, [])
    assert [step["status"] for step in mug["steps"]] == ["ambiguous", "found"]
    assert mug["rounds"][0][0]["question"].endswith("?")
    with Image.open(plots) as image:
        assert (31, 119, 180) in {color for _, color in image.convert("RGB").getcolors(2**24)}  # the first line


def test_numbers_rescue_a_selector_only_when_allowed(office):
    rescued = play(office, "the chair", [DOOR_CHAIR], policy=Mute())
    assert rescued.is_right
    assert rescued.exchanges[0].is_numbered
    alone = play(office, "the chair", [DOOR_CHAIR], policy=Mute(), last_resorts=False)
    assert (alone.rounds, alone.steps[-1].status) == ([], "ambiguous")


def test_the_random_selector_follows_its_seed(office):
    def first(seed):
        return api.start(office, "the chair", policy=RandomSelector(seed)).result.question

    assert first(0) == first(0)
    assert len({first(seed) for seed in range(10)}) > 3


def test_the_greedy_selector_halves_the_candidates():
    scene = room(*(thing(n, "chair", [n, 0, 0.45], CHAIR, [BLUE, BLACK][n % 2]) for n in range(6)))
    assert api.start(scene, "the chair", policy=GreedySelector()).result.question in ("Is it blue?", "Is it black?")


def test_top_k_asks_three_questions_a_round_in_the_order_ranked():
    def ranking(state):
        return sorted((trait for trait in state.unasked() if trait.topic == "color"), key=lambda trait: trait.words)

    colors = [BLACK, BLUE, [40, 150, 60], [245, 130, 20], [120, 50, 170], [200, 25, 25], [240, 220, 40], [240, 220, 40]]
    scene = room(*(thing(n, "chair", [n, 0, 0.45], CHAIR, color) for n, color in enumerate(colors)))
    transcript = play(scene, "the chair", [7], with_max_rounds(api.DEFAULTS, 2), TopKSelector(ranking))
    assert [[exchange.question for exchange in exchanges] for exchanges in transcript.rounds] == [
        ["Is it black?", "Is it blue?", "Is it green?"],
        ["Is it orange?", "Is it purple?", "Is it red?"],
    ]
    assert len(transcript.steps) == 3


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ({"targets": [99]}, [], "office.json has no object with id 99"),
        ({"candidates": [98]}, [], "office.json has no object with id 98"),
        ({"scene": "attic.json"}, [], "attic.json does not exist"),
        ({"targets": []}, [], "line 1: targets"),
        ({}, ["--noise", "1.5"], "--noise must be from 0 to 1"),
        ({}, ["--noise", "nan"], "--noise must be from 0 to 1"),
        ({}, ["--truth", "."], "--truth is not for a .jsonl"),
        ({}, ["--plots", "plots.pdf"], "must end in .png"),
        ({}, ["--transcripts", "dialogues.jsonl"], "is the input"),
    ],
)
def test_bad_input_is_one_line(file, row, options, cause, capsys, monkeypatch):
    monkeypatch.chdir(file.parent)
    file.write_text(json.dumps(ROWS[0] | {"scene": "office.json"} | row))
    assert main(["eval", str(file), *options]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert cause in error


def test_dialogue_options_are_refused_for_sentences(capsys):
    assert main(["eval", "nr3d.csv", "--seed", "0"]) == 2
    assert "--seed is only for a .jsonl" in capsys.readouterr().err


def test_missing_matplotlib_names_the_install_command(file, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert main(["eval", str(file), "--plots", str(tmp_path / "plots.png")]) == 2
    assert "pip install 'atres_ros[eval]'" in capsys.readouterr().err


def test_bare_names_are_made_from_the_targets(lists, tmp_path):
    office, out = lists.rename(tmp_path / "rooms") / "office.json", tmp_path / "bare.jsonl"
    (tmp_path / "queries").mkdir()
    query = {"id": 7, "scene": "office", "text": "the red one on the table", "targets": [RED_MUG]}
    (tmp_path / "queries" / "some.jsonl").write_text(json.dumps(query))
    subprocess.run(
        [sys.executable, Path(__file__).parents[2] / "tools/bare_names.py", tmp_path, "some", out], check=True
    )
    assert json.loads(out.read_text()) == query | {"scene": str(office.resolve()), "text": "the mug"}
