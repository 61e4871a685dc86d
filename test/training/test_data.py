import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from rooms import DESK, DOOR_CHAIR, OFFICE, WINDOW_CHAIR

from atres_ros import api
from atres_ros.datasets.rooms import make_room
from atres_ros.learning.generator import generate
from atres_ros.readers.cloud_files import write_ply
from atres_ros.scene.archive import save_scene
from atres_ros.training.config import load_config
from atres_ros.training.examples import ROOMS_HELD, Examples
from atres_ros.training.prepare import prepare
from atres_ros.training.sentences import composed, generated
from atres_ros.training.sources import sources

IDS = [item["id"] for item in OFFICE["objects"]]
SCANREFER = {"scene_id": "office", "object_id": str(DESK), "object_name": "desk", "description": "A brown desk."}


@pytest.fixture
def given(tiny):
    return tiny.changed({"data.rooms": 0, "data.generate": 0, "data.held_out": 0, "network.prompt": "sentence"})


@pytest.fixture
def described(tmp_path):
    def write(*changes):
        (path := tmp_path / "scanrefer.json").write_text(json.dumps([SCANREFER | change for change in changes]))
        return path

    return write


def prepared(config, folder):
    prepare(sources(config), config, api.DEFAULTS, folder)
    return Examples(config, folder)


def sentences(data, part="training"):
    return [one for entry in getattr(data.index, part) for one in data.sample(entry.key).examples]


def test_the_shipped_configs_load_and_the_papers_has_its_settings(shipped):
    small, paper = (load_config(shipped / f"{name}.yaml") for name in ("small", "paper"))
    assert small.run.processes == 1
    assert paper.optimizer.batch_size * paper.optimizer.accumulation * paper.run.processes == 128
    assert (paper.optimizer.learning_rate, paper.run.zero, paper.loss.aap_every) == (2e-4, 1, 200)
    assert paper.data.scans == str((shipped / "scannet").resolve())


def test_each_data_set_is_read_in_its_own_layout(given, scans, described, tmp_path):
    multi = {"scene_id": "office", "eval_type": "mt", "object_ids": [WINDOW_CHAIR, DOOR_CHAIR], "description": "blue"}
    none = multi | {"eval_type": "zt_wo_d", "object_ids": [], "description": "a bed"}
    (tmp_path / "multi.json").write_text(json.dumps([multi, none]))
    head, row = (
        "scan_id,target_id,stimulus_id,tokens,mentions_target_class,utterance",
        f"office,{DESK},office-desk-1-4,['x'],True",
    )
    (tmp_path / "nr3d.csv").write_text(f"{head}\r\n{row},Big desk\r\n", encoding="utf-8-sig")
    (tmp_path / "sr3d.csv").write_text(f"{head},reference_type\n{row},the near desk,closest\n")
    files = [described({}), *(tmp_path / name for name in ("multi.json", "nr3d.csv", "sr3d.csv"))]
    examples = sentences(prepared(given.with_data([scans.parent, *files]), tmp_path))
    assert {one.query.prompt: [IDS[n] for n in one.targets] for one in examples} == {
        "a brown desk": [DESK],
        "blue": [WINDOW_CHAIR, DOOR_CHAIR],
        "a bed": [],
        "big desk": [DESK],
        "the near desk": [DESK],
    }


def test_an_ambiguous_generated_row_means_all_its_candidates(given, office_file, tmp_path):
    rows = generate(tmp_path, [office_file])
    examples = sentences(prepared(given.with_data([tmp_path / "dialogues.jsonl"]), tmp_path))
    meant = {one.query.prompt: [IDS[n] for n in one.targets] for one in examples}
    assert all(meant[row.text] == row.candidates and meant[row.full_text] == row.targets for row in rows)


def test_generated_sentences_have_no_target_one_or_several():
    scene = make_room(0, 0)
    said = generated(scene, 80, np.random.default_rng(0))
    assert len(said) == 80 and {min(len(ids), 2) for ids in said.values()} == {0, 1, 2}
    unique = {text: ids for text, ids in said.items() if len(ids) == 1}
    assert np.mean([api.ground(scene, text).selected == ids for text, ids in unique.items()]) > 0.85


def test_composed_sentences_say_what_a_scene_graph_cannot():
    said = composed(scene := make_room(0, 0), 40, np.random.default_rng(0))
    assert len(said) > 20 and any("left" in text or "behind" in text for text in said)
    assert all(text.startswith(f"the {scene.object(*ids).label} ") for text, ids in said.items())


@pytest.mark.slow
def test_an_unlabelled_cloud_gets_masks_from_perception_and_generated_sentences(tiny, example, tmp_path):
    (site := tmp_path / "site").mkdir()
    write_ply(site / "garage.ply", example.cloud.select(example.cloud.valid))
    config = tiny.changed({"data.rooms": 0, "network.point_m": 0.04}).with_data([site])
    examples = sentences(data := prepared(config, tmp_path))
    assert any("box" in one.query.prompt and one.targets for one in examples)
    assert data.points(data.index.training[0].key).room.masks.sum(1).min() > 0


def test_what_a_folder_of_scans_holds(tiny, scans):
    names = ["a.atres", "a.json", "a.ply", "b.PCD", "c.mcap", "run/run_0.mcap", "run/metadata.yaml", "._a.ply"]
    for name in [*names, "kitchen/depth/0.png", "kitchen/kitchen.ply", "notes/read.txt", "said.json"]:
        (scans / name).parent.mkdir(parents=True, exist_ok=True)
        (scans / name).write_text(json.dumps([SCANREFER]))
    config = tiny.changed({"data.rooms": 0})
    found = {one.path.name: one.is_labelled for one in sources(config.with_data([scans, scans / "said.json"]))}
    assert found == {"office": True, "a.atres": True} | dict.fromkeys(["b.PCD", "c.mcap", "run", "kitchen"], False)
    assert [one.path.name for one in sources(config.with_data([scans / "office"]))] == ["office"]


def test_two_scans_of_a_room_are_on_one_side_of_the_split(tiny, office, tmp_path):
    for room in range(4):
        for scan in range(2):
            save_scene(office, tmp_path / f"scene000{room}_0{scan}.atres")
    found = sources(tiny.changed({"data.rooms": 0, "data.held_out": 0.25}).with_data([tmp_path]))
    first, second = (source.path.stem for source in found if source.validates)
    assert first[:-1] == second[:-1]


def test_corruption_spares_the_validation(tiny, tmp_path):
    clean, spoilt = (
        prepared(tiny.changed({"data.corrupt": share, "data.generate": 60}), tmp_path) for share in (0, 0.2)
    )
    pairs = list(zip(sentences(clean), sentences(spoilt), strict=True))
    assert all(
        after.corrupted == set(before.targets).isdisjoint(after.targets) for before, after in pairs if before.targets
    )
    assert 0.1 < np.mean([after.corrupted for _, after in pairs]) < 0.3
    assert clean.index.validation and sentences(clean, "validation") == sentences(spoilt, "validation")


def test_a_cached_scene_is_prepared_again_only_when_its_file_changes(tiny, office, tmp_path):
    for folder in ("scans", "cache"):
        (tmp_path / folder).mkdir()
    config = tiny.changed({"data.rooms": 0, "data.held_out": 0, "data.cache": str(tmp_path / "cache")})
    config, stamps = config.with_data([tmp_path / "scans"]), []
    for scene in (office, None, replace(office, objects=office.objects[1:])):
        if scene:
            save_scene(scene, tmp_path / "scans/office.atres")
        data = prepared(config, tmp_path)
        stamps.append({path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()})
    assert stamps[0] == stamps[1] != stamps[2]
    assert len(data.sample(data.index.training[0].key).is_thing) == len(office.objects) - 1


@pytest.mark.slow
def test_workers_prepare_what_one_process_does_and_few_rooms_are_held(tiny, tmp_path):
    config, found = tiny.changed({"data.rooms": ROOMS_HELD + 4, "data.held_out": 0}), []
    for workers in (1, 2):
        (folder := tmp_path / str(workers)).mkdir()
        found.append(prepared(config.changed({"run.workers": workers}), folder))
    assert sentences(found[0]) == sentences(found[1])
    for entry in found[0].index.training:
        np.testing.assert_array_equal(*(data.points(entry.key).room.points for data in found))
    assert found[0].points.cache_info().currsize == ROOMS_HELD


def test_faults_are_named_before_training(given, saved, scans, described, refusal, tmp_path):
    def refused(*data, **changes):
        options = [part for path in data for part in ("--data", path)]
        return refusal("train", saved(given.changed(changes)), "--out", tmp_path / "out", "--device", "cpu", *options)

    assert "nothing to train on" in refused()
    assert "absent.json: No such file" in refused(scans, tmp_path / "absent.json")
    assert "needs data.scans" in refused(described({}))
    assert "row 2" in (line := refused(scans, described({}, {"scene_id": "hall"}))) and "no labelled scan hall" in line
    assert "has no object with id 99" in refused(scans, described({"object_id": 99}))
    assert "none is left" in refused(scans, described({}), **{"data.validation": str(described({}))})
    segments = scans / "office/office_vh_clean_2.0.010000.segs.json"
    segments.write_text('{"segIndices": [1]}')
    assert f"{segments}: not a valid segmentation: it has 1 vertices" in refused(scans, described({}))
    segments.unlink()
    assert f"{segments}: No such file" in refused(scans, described({}))
    shutil.rmtree(scans / "office")
    assert "holds no ScanNet scan" in refused(scans, described({}))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("model: 3d-atres", "model: atres", "must be '3d-atres' or 'dialogue'"),
        ("tokens:", "token:", "network.token"),
        ("optimizer:", "optimizer:\n  trains: [decoder]", "needs optimizer.start_from"),
        ("version: 1", "version: 2", "version"),
        ("optimizer:", "pretraining: {steps: 5}\noptimizer:", "pretraining.steps needs network.embedder"),
        ("network:", "network:\n  encoder: 3d-llava", "needs optimizer.encoder_weights"),
        ("steps: 400", "steps: 0", "no other stage"),
    ],
)
def test_a_bad_config_is_refused(shipped, refusal, tmp_path, old, new, cause):
    (path := tmp_path / "bad.yaml").write_text((shipped / "smoke.yaml").read_text().replace(old, new))
    assert cause in refusal("train", path, "--out", tmp_path / "out")
