import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from rooms import BIN, COFFEE_TABLE, DESK, DESK_CHAIR, DOOR_CHAIR, OFFICE, RED_MUG, TABLE, WHITE_MUG, WINDOW_CHAIR

from atres_ros.cli.main import main
from atres_ros.datasets.referring import read_dataset
from atres_ros.datasets.scannet import read_scan
from atres_ros.errors import InputError
from atres_ros.evaluation.referring import evaluate
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene

BY_WINDOW = "the chair by the window"


def scanrefer(target, name, text, scan="office"):
    return {"scene_id": scan, "object_id": str(target), "object_name": name, "ann_id": "0", "description": text}


def multi(targets, kind, text):
    return {"scene_id": "office", "object_ids": targets, "eval_type": kind, "description": text}


def referit(target, count, text, **more):
    row = {"stimulus_id": f"office-thing-{count}-{target}", "utterance": text, "scan_id": "office"}
    return row | {"target_id": target, "tokens": text.split(), "mentions_target_class": True} | more


def column(report, metric):
    return {split: means.get(metric) for split, means in report.splits.items()}


@pytest.fixture
def save(tmp_path):
    def write(*rows):
        if "stimulus_id" not in rows[0]:
            (path := tmp_path / "rows.json").write_text(json.dumps(rows))
            return path
        with (path := tmp_path / "rows.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
        return path

    return write


@pytest.fixture
def described(save):
    return save(
        scanrefer(WINDOW_CHAIR, "chair", BY_WINDOW),
        scanrefer(DOOR_CHAIR, "chair", BY_WINDOW),  # answered with the other chair
        scanrefer(COFFEE_TABLE, "coffee_table", "the coffee table"),
        scanrefer(TABLE, "table", "the white table"),
        scanrefer(DESK, "desk", "the desk"),
        scanrefer(DESK, "desk", "the piano"),  # answered with nothing
        scanrefer(0, "bed", "the bed", scan="bedroom"),
    )


def test_scanrefer_without_the_table_splits_by_name(described, scans, caplog):
    report = evaluate(str(described), str(scans))
    assert (report.dataset, report.scans, report.left_out) == ("ScanRefer", 1, {f"scan not in {scans}": 1})
    assert column(report, "rows") == {"unique": 4, "multiple": 2, "overall": 6}
    for metric in ("box_acc@0.25", "box_acc@0.5", "mask_miou", "mask_acc@0.25", "mask_acc@0.5"):
        assert column(report, metric) == {"unique": 0.75, "multiple": 0.5, "overall": 0.6667}
    assert "go by object names" in caplog.text


def test_scanrefer_splits_by_the_tables_classes(save, scans):
    table = {"raw_category": "nyu40class", "table": "table", "coffee table": "table", "desk": "desk", "mug": "cup"}
    (scans.parent / "scannetv2-labels.combined.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in table.items()))
    names = {TABLE: "table", COFFEE_TABLE: "coffee_table", DESK: "desk", RED_MUG: "mug", BIN: "trash_can"}
    file = save(*(scanrefer(target, name, "the desk") for target, name in names.items()))
    for truth in (scans, scans.parent):
        report = evaluate(file, truth)
        assert column(report, "rows") == {"unique": 1, "multiple": 4, "overall": 5}
        assert column(report, "box_acc@0.5") == {"unique": 1, "multiple": 0, "overall": 0.2}


def test_nr3d(save, lists):
    file = save(
        referit(RED_MUG, 2, "the red mug"),
        referit(WINDOW_CHAIR, 3, BY_WINDOW),
        referit(DOOR_CHAIR, 3, "the black chair in front of the desk"),
        referit(DESK_CHAIR, 3, "the black one", mentions_target_class=False),
        referit(DESK_CHAIR, 3, "the " + "very " * 23 + "chair"),
    )
    report = evaluate(file, lists)
    assert (report.dataset, report.left_out) == ("Nr3D", {"target's class not mentioned": 1, "over 24 tokens": 1})
    expected = {"easy": 1, "hard": 0.5, "view_dependent": 0, "view_independent": 1, "overall": 0.6667}
    assert column(report, "accuracy") == expected
    assert list(report.splits["overall"]) == ["rows", "accuracy", "box_acc@0.25", "box_acc@0.5"]


def test_sr3d_as_a_spreadsheet_saves_it(save, lists):
    clean = save(referit(WINDOW_CHAIR, 3, BY_WINDOW, reference_type="closest"))
    text = clean.read_text().replace("True", "TRUE").replace("\n", "\r\n,,,\r\n\r\n")
    (saved := clean.with_name("SAVED.CSV")).write_bytes(text.encode("utf-8-sig"))
    report = evaluate(saved, lists)
    assert report == evaluate(clean, lists)
    assert (report.dataset, report.splits["hard"]["accuracy"], report.splits["easy"]) == ("Sr3D", 1, {"rows": 0})


def test_a_table_with_semicolons_is_read_and_a_cut_one_is_refused(tmp_path):
    header = "Scan_ID;target_id;utterance;stimulus_id;tokens;mentions_target_class;notes"
    (path := tmp_path / "nr3d.csv").write_text(f"{header}\na;1;the chair, please;a-chair-2-1;['the'];True;x")
    assert [query.text for query in read_dataset(path, list).queries] == ["the chair, please"]
    path.write_text(path.read_text()[:-2])
    with pytest.raises(InputError, match=r"nr3d\.csv.*line 2: the file is cut off"):
        read_dataset(path, list)


def test_multi3drefer(save, scans):
    file = save(
        multi([], "zt_wo_d", "the piano"),
        multi([], "zt_w_d", "the red mug"),
        multi([WINDOW_CHAIR], "st_w_d", BY_WINDOW),
        multi([BIN], "st_wo_d", "the piano"),
        multi([RED_MUG, WHITE_MUG], "mt", "the mugs"),
        multi([WINDOW_CHAIR, DOOR_CHAIR], "mt", "all the chairs"),
    )
    report, others = evaluate(file, scans), {"zt_w_d": 0, "zt_wo_d": 1, "st_w_d": 1, "st_wo_d": 0}
    assert column(report, "box_f1@0.5") == others | {"mt": 0.9, "overall": 0.6333}
    assert column(report, "mask_miou") == others | {"mt": 0.8333, "overall": 0.6111}


def perceived(scans, folder, pose):
    """Other ids and another order of points; of the window's chair, 3 of 4 slices along x."""
    truth = read_scan(scans / "office").scene
    last = len(truth.cloud.points)
    cloud = Cloud(np.vstack([[np.nan] * 3, transform(pose, truth.cloud.points)[::-1] + 0.001]))
    objects = [
        replace(item, id=100 + item.id, indices=last - item.indices[: 48 if item.id == WINDOW_CHAIR else 64])
        for item in truth.objects
    ]
    folder.mkdir()
    save_scene(Scene(tuple(objects), cloud), folder / "office.atres")
    return folder


@pytest.mark.parametrize("recorded", [False, True])
def test_perceived_objects_in_either_frame(save, scans, tmp_path, recorded):
    pose = np.linalg.inv(read_scan(scans / "office").alignment) if recorded else np.eye(4)
    report = evaluate(save(referit(WINDOW_CHAIR, 3, BY_WINDOW)), scans, perceived(scans, tmp_path / "found", pose))
    assert report.objects == "perceived"
    boxes, masks = {"box_acc@0.25": 1, "box_acc@0.5": 1}, {"mask_miou": 0.75, "mask_acc@0.25": 1, "mask_acc@0.5": 1}
    assert report.splits["overall"] == {"rows": 1} | boxes | masks


def test_a_scene_in_another_frame(described, scans, lists, tmp_path, caplog):
    scenes = perceived(scans, tmp_path / "found", np.diag([-1.0, -1, 1, 1]))
    with pytest.raises(InputError, match=r"office.atres: only 0% of it lies on the true mesh"):
        evaluate(described, scans, scenes)
    assert evaluate(described, lists, scenes).splits["overall"]["box_acc@0.25"] == 0
    assert "is it in the same frame?" in caplog.text


def test_a_detectors_boxes(save, scans, lists):
    shifted = [item | {"center": np.add(item["center"], [0.25, 0, 0]).tolist()} for item in OFFICE["objects"]]
    (lists / "office.json").write_text(json.dumps({"objects": shifted}))
    report = evaluate(save(scanrefer(WINDOW_CHAIR, "chair", BY_WINDOW)), scans, lists)
    assert report.splits["overall"] == {"rows": 1, "box_acc@0.25": 1, "box_acc@0.5": 0}  # IoU 1/3


def test_the_command_prints_a_table_or_json(described, lists, capsys):
    assert main(["eval", str(described), "--truth", str(lists)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == f"rows left out, scan not in {lists}: 1"
    assert lines[-1].split() == ["overall", "6", "0.667", "0.667"]
    assert main(["eval", str(described), "--truth", str(lists), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["splits"]["unique"]["box_acc@0.5"] == 0.75


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (scanrefer(99, "chair", "a chair"), "office.json has no object with id 99"),
        (scanrefer("one", "chair", "a chair"), "row 1: object_id"),
        (scanrefer(0, "bed", "a bed", scan="bedroom"), "every row is left out"),
        (multi([1, 2], "st_w_d", "a chair"), "st_w_d does not fit 2 object_ids"),
        (referit(1, "some", "a chair"), "line 2: stimulus_id"),
        (referit(1, 3, "a chair", tokens="a chair"), "line 2: tokens"),
        ({"caption": "what is it?"}, "it needs the field object_id"),
    ],
)
def test_a_bad_row_gets_one_line(save, lists, capsys, row, cause):
    file = save(row)
    assert main(["eval", str(file), "--truth", str(lists)]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert error.startswith(f"atres: {file}: ")
    assert cause in error


def test_folders_are_checked(described, lists, tmp_path, capsys):
    (empty := tmp_path / "empty").mkdir()
    for options, cause in [
        ([], "give --truth"),
        (["--truth", tmp_path / "absent"], "absent: no such folder"),
        (["--truth", lists, "--scenes", empty], f"scan not in {empty}: 6"),
    ]:
        assert main(["eval", str(described), *map(str, options)]) == 2
        assert cause in capsys.readouterr().err


def test_scanqa_is_scored_beside_the_commonest_answer(save, lists, capsys):
    rows = [
        ("How many chairs are there?", ["3 chairs", "3"]),
        ("How many mugs are there?", ["3"]),  # answered with 2
        ("What color is the desk?", ["Brown"]),
        ("Where is the red mug?", ["on table"]),
        ("What shape is the desk?", ["rectangular"]),  # not answered
    ]
    file = save(*({"scene_id": "office", "question": text, "answers": answers} for text, answers in rows))
    report = evaluate(file, lists)
    means = {"rows": 5, "answered": 0.8, "exact_match": 0.6, "commonest": 0.4, "commonest_by_split": 1}
    assert (report.dataset, report.splits["overall"]) == ("ScanQA", means)
    assert [column(report, "exact_match")[split] for split in ("how_many", "color", "where", "other")] == [0.5, 1, 1, 0]
    assert main(["eval", str(save({"scene_id": "office", "question": "Where?"})), "--truth", str(lists)]) == 2
    assert "answers" in capsys.readouterr().err
