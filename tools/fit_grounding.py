"""Fit `atres_ros/grounding/weights.json`, the linear model that turns cues into calibrated log odds.

Usage: python tools/fit_grounding.py DATA [--hold-out]

DATA holds `rooms/ROOM.json` object lists and `queries/SET_SPLIT.jsonl` rows of scene, text and targets. Only the
`train` and `tune` splits are read. `--hold-out` leaves out every third tune room, reports on those, and saves nothing.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

import atres_ros.grounding
from atres_ros.datasets.referring import read_queries
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.cues import QUALITY_CUES, RELATION_CUES
from atres_ros.grounding.evidence import Weights
from atres_ros.grounding.grounder import Grounder, Scored
from atres_ros.grounding.named import Named
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.sentence import parse
from atres_ros.scene.files import writing
from atres_ros.scene.object_list import read_object_list

CREDIT = "Fitted by tools/fit_grounding.py on ScanNet boxes with Nr3D, Sr3D, ScanRefer and Locate 3D sentences."
SETS = {"nr3d": 1.0, "scanrefer": 0.8, "locate3d": 0.5, "sr3d": 0.3}  # the weight of a sentence
ROUNDS, STEPS = 2, 150
ABSENT = 0.04  # the weight of the same sentence with its target taken out of the room
SHRINK = 3.0  # pulls each row towards its family's
WIDTH = len(RELATION_CUES)
START: dict[str, dict] = {
    "rows": {
        "relation": [-1, 2, 0.5, 0.3, 0.5, 0] + [0] * (WIDTH - len(QUALITY_CUES)) + [-2],
        "quality": [-1, 1, 0.3, 0.3, 0.7, 0, -2],
        "negated": [0.5, -1, -0.5, -0.5, -2],
        "unseen": [-0.3, -4],
    },
    "gains": {"loose": 0.4, "one of 1": 1.0, "one of 2": 1.0, "one of 3": 1.0, "one of 4": 1.0},
}


@dataclass
class Example:
    set: str
    scored: Scored
    is_target: np.ndarray


def examples(data: Path, rows: list[dict], weights: Weights) -> list[Example]:
    @cache
    def grounder(room: str) -> Grounder:
        return Grounder(read_object_list(data / "rooms" / f"{room}.json"), weights=weights)

    found = []
    for row in tqdm(rows, "scoring", leave=False, mininterval=10):
        scene = grounder(row["scene"]).scene
        try:
            reading = parse(row["text"], {item.label for item in scene.objects}, RELATIONS)
        except NotUnderstoodError:
            nothing = Named(np.empty(0, int), np.empty(0), 0)  # counts as a miss, and is not fitted on
            found.append(Example(row["set"], Scored(nothing, np.empty(0)), np.empty(0, bool)))
            continue
        scored = grounder(row["scene"]).score(reading)
        found.append(
            Example(row["set"], scored, np.array([scene.objects[n].id in row["targets"] for n in scored.rows]))
        )
    return found


class Model(torch.nn.Module):
    """`Evidence.log_odds` and the belief's softmax, for every example at once.

    Referents' priors and the rivals are taken as they were under the last round's weights.
    """

    def __init__(self, batch: list[Example], start: Weights) -> None:
        super().__init__()
        self.keys = sorted({e.key for example in batch for e in example.scored.evidence})
        self.families, self.gain_names = list(START["rows"]), list(start.gains)
        self.family_of = torch.tensor([self.families.index(key.split(":")[0]) for key in self.keys])
        self.shared = torch.nn.Parameter(torch.stack([_padded(start.rows[family]) for family in self.families]))
        own = torch.stack([_padded(start.row(key)) for key in self.keys]) - self.shared.detach()[self.family_of]
        self.own = torch.nn.Parameter(own)
        self.gains = torch.nn.Parameter(torch.tensor(list(start.gains.values())))
        self._flatten(batch, start)

    def _flatten(self, batch: list[Example], start: Weights) -> None:
        parts: dict[str, list] = defaultdict(list)
        candidates = terms = 0
        for n, example in enumerate(batch):
            named, count = example.scored.named, len(example.is_target)
            parts["example"] += [n] * count
            parts["base"] += list(named.log_odds)
            parts["is_target"] += list(example.is_target)
            parts["none"].append(named.none)
            parts["weight"].append(SETS[example.set])
            for evidence in example.scored.evidence:
                best = np.argsort(-evidence.by_referent(start), 1)[:, :3]
                cues = np.take_along_axis(evidence.cues, best[..., None], 1).reshape(best.size, -1)
                parts["cues"].append(np.pad(cues, ((0, 0), (0, WIDTH - cues.shape[1]))))
                parts["prior"] += list(np.take_along_axis(evidence.prior, best, 1).ravel())
                parts["term"] += list(terms + np.repeat(np.arange(count), best.shape[1]))
                parts["candidate"] += range(candidates, candidates + count)
                parts["key"] += [self.keys.index(evidence.key)] * count
                parts["gain"] += [self.gain_names.index(evidence.gain)] * count
                terms += count
            candidates += count
        arrays = {name: np.concatenate(part) if name == "cues" else np.array(part) for name, part in parts.items()}
        self.data = {
            name: torch.tensor(a).float() if a.dtype.kind == "f" else torch.tensor(a) for name, a in arrays.items()
        }

    def loss(self) -> Tensor:
        d, rows = self.data, self.shared[self.family_of] + self.own
        pair = d["prior"] + (d["cues"] * rows.index_select(0, d["key"][d["term"]])[:, :-1]).sum(1)
        best = torch.full((len(d["key"]),), -99.0).scatter_reduce(0, d["term"], pair, "amax")
        gains = torch.cat([self.gains[:2], torch.ones(1), self.gains[3:]])  # one is fixed, as the rows have a scale
        term = gains[d["gain"]] * torch.logaddexp(best, rows[:, -1][d["key"]])
        odds = d["base"].index_add(0, d["candidate"], term).clamp(-30, 30).exp()
        right, wrong = (
            torch.zeros(len(d["none"])).index_add(0, d["example"], odds * keep)
            for keep in (d["is_target"], ~d["is_target"])
        )
        none = d["none"].exp()
        # A hundredth of the labels are taken to be beyond any reading of the sentence.
        present, absent = (0.99 * right / (right + wrong + none) + 0.002).log(), (none / (wrong + none) + 1e-4).log()
        return (SHRINK * (self.own**2).sum() / 2 - (d["weight"] * (present + ABSENT * absent)).sum()) / d[
            "weight"
        ].sum()

    @torch.no_grad()
    def keep_monotone(self) -> None:
        """Having more of a quality never counts against an object, however few sentences there are for it."""
        family, cues = self.families.index("quality"), slice(1, len(QUALITY_CUES))
        self.shared[family, cues].clamp_(min=0)
        rows = self.family_of == family
        self.own[rows, cues] = torch.maximum(self.own[rows, cues], -self.shared[family, cues])

    def to_json(self) -> str:
        rows = dict(zip(self.families, self.shared, strict=True))
        rows |= dict(zip(self.keys, self.shared[self.family_of] + self.own, strict=True))
        lines = []
        for key, row in rows.items():
            width = len(START["rows"][key.split(":")[0]]) - 1  # type: ignore[index]
            lines.append(f"{json.dumps(key)}: {json.dumps(_rounded(row[:width]) + _rounded(row[-1:]))}")
        head = {
            "credit": CREDIT,
            "cues": RELATION_CUES,
            "gains": dict(zip(self.gain_names, _rounded(self.gains), strict=True)),
        }
        lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in head.items()] + [
            '"rows": {\n' + ",\n".join(lines)
        ]
        return "{\n" + ",\n".join(lines) + "\n}}\n"


def _padded(row: np.ndarray) -> Tensor:
    return torch.tensor([*row[:-1], *[0] * (WIDTH + 1 - len(row)), row[-1]], dtype=torch.float32)


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 2) + 0.0 for value in values.tolist()]


def report(batch: list[Example]) -> None:
    for name in SETS:
        outcomes = []
        for example in (example for example in batch if example.set == name):
            odds = np.exp(np.r_[example.scored.log_odds, example.scored.named.none])
            best = int(odds[:-1].argmax()) if len(odds) > 1 else None
            outcomes.append(
                (False, False) if best is None else (example.is_target[best], odds[best] >= 0.8 * odds.sum())
            )
        right, found = np.array(outcomes, bool).T
        print(f"{name:10} accuracy {right.mean():.3f}  found {found.mean():.3f}  then right {right[found].mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--hold-out", action="store_true")
    args = parser.parse_args()
    rows = [
        row | {"set": name, "split": split}
        for name in SETS
        for split in ("train", "tune")
        for path in args.data.glob(f"queries/{name}_{split}.jsonl")
        for row in read_queries(path)
    ]
    places = sorted({row["scene"].split("_")[0] for row in rows if row["split"] == "tune"})
    held = set(places[::3]) if args.hold_out else set()
    fitted = [row for row in rows if row["scene"].split("_")[0] not in held]
    text = json.dumps(START)
    for _ in range(ROUNDS):
        weights = Weights.from_json(text)
        model = Model([e for e in examples(args.data, fitted, weights) if e.is_target.any()], weights)
        optimizer = torch.optim.Adam(model.parameters(), 0.04)
        for _ in range(STEPS):
            optimizer.zero_grad()
            model.loss().backward()
            optimizer.step()
            model.keep_monotone()
        text = model.to_json()
    shown = [row for row in rows if row["split"] == "tune" and (not held or row["scene"].split("_")[0] in held)]
    report(examples(args.data, shown, Weights.from_json(text)))
    if not args.hold_out:
        with writing(Path(atres_ros.grounding.__file__).with_name("weights.json")) as scratch:
            scratch.write_text(text)


if __name__ == "__main__":
    main()
