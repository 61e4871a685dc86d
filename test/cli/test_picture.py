"""`atres ground --picture` is a screen."""

import io
import json

import numpy as np
from PIL import Image
from rooms import thing

from atres_ros.cli.main import main
from atres_ros.scene.picture import CANDIDATE, FOUND


def colors(path):
    pixels = np.asarray(Image.open(path))
    return [color for color in (CANDIDATE, FOUND) if (pixels == color).all(-1).any()]


def test_the_picture_shows_the_candidates_while_it_asks_and_then_the_result(tmp_path, monkeypatch, capsys):
    scene, picture, seen = tmp_path / "stools.json", tmp_path / "stools.png", []
    scene.write_text(json.dumps({"objects": [thing(n, "stool", [n, 0, 0.3], [0.4, 0.4, 0.6]) for n in (1, 2)]}))

    class Operator(io.StringIO):
        def readline(self):
            seen.append(colors(picture))
            return "2\n"

    assert main(["ground", str(scene), "the stool", "--json"]) == 0
    assert "number" not in json.loads(capsys.readouterr().out)["question"]
    monkeypatch.setattr("sys.stdin", Operator())
    assert main(["ground", str(scene), "the stool", "--picture", str(picture)]) == 0
    assert "Give its number" in capsys.readouterr().err
    assert (seen, colors(picture)) == ([[CANDIDATE]], [FOUND])
