"""Release 0.1.0 wrote these files: `atres generate --rooms 1`, and `atres train` at width 8 on four made-up rooms."""

import json
from pathlib import Path

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config

RELEASED = Path(__file__).with_name("release_0_1_0")
DIALOGUES, CHECKPOINT = RELEASED / "data" / "dialogues.jsonl", RELEASED / "model"


def test_its_checkpoint_leads_a_dialogue(office):
    dialogue = api.start(office, "the mug", Config(checkpoint=str(CHECKPOINT), device="cpu"))
    assert dialogue.result.status == "ambiguous"
    meant = dialogue.result.candidates[-1].object
    assert dialogue.point_at(meant.center).selected == (meant.id,)


def test_every_one_of_its_dialogues_is_played_with_its_checkpoint(tmp_path):
    played = tmp_path / "played.jsonl"
    assert main(["eval", str(DIALOGUES), "--checkpoint", str(CHECKPOINT), "--transcripts", str(played)]) == 0
    written, replayed = ([json.loads(line) for line in f.read_text().splitlines()] for f in (DIALOGUES, played))
    assert [row["text"] for row in replayed] == [row["text"] for row in written]
