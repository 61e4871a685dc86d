"""Files as people and their tools save them give the same result as clean ones."""

import json

import numpy as np
import pytest
from readers.samples import COLORS, OPAQUE, PACKED, POINTS, channels, one_frame, pcd, ply, scanned_office, table
from rooms import DESK_CHAIR, OFFICE, WINDOW_CHAIR, room

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.learning.train_config import load_train_config
from atres_ros.readers.read import read
from atres_ros.scene.archive import save_scene
from atres_ros.scene.object_list import object_list

PLY_FORMS = ("ascii", "binary_little_endian", "binary_big_endian")
PCD_FORMS = ("ascii", "binary", "binary_compressed")
EXTRA = {"intensity": np.arange(6, dtype="f4"), "ring": np.arange(6, dtype="u2")}
HABITS = {
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank rows": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "trailing spaces": lambda data: data.replace(b"\n", b" \n"),
    "no last newline": bytes.rstrip,
}


def check(path, data, colors=COLORS):
    """The points with no reading stay in place, so indices are the file's."""
    path.write_bytes(data)
    cloud = read(path)
    assert (len(cloud.points), cloud.valid.tolist()) == (6, [0, 2, 5])
    assert np.array_equal(cloud.points[cloud.valid], POINTS[cloud.valid])
    assert np.array_equal(cloud.colors, colors)


@pytest.mark.parametrize("form", PLY_FORMS)
@pytest.mark.parametrize(
    "colors",
    [
        channels(),
        channels((COLORS / 255).astype("f4")),
        channels(COLORS.astype("u2") * 257),
        EXTRA | channels() | {"alpha": COLORS[:, 0]},
    ],
    ids=["bytes", "0 to 1", "16 bits", "extra fields"],
)
@pytest.mark.parametrize("faces", [0, 4], ids=["cloud", "mesh"])
def test_ply(tmp_path, form, colors, faces):
    check(tmp_path / "a b é.PLY", ply(table(**colors), form, faces))


@pytest.mark.parametrize("form", PLY_FORMS)
@pytest.mark.parametrize("names", ["rgb", ("diffuse_red", "diffuse_green", "diffuse_blue")])
def test_ply_colours_by_other_names(tmp_path, form, names):
    check(tmp_path / "a.ply", ply(table(kind="f8", **channels(names=names)), form))


@pytest.mark.parametrize("form", PCD_FORMS)
@pytest.mark.parametrize(
    "colors",
    [{"rgb": PACKED.view("f4")}, {"rgba": OPAQUE}, EXTRA | {"rgb": PACKED}, channels(COLORS / 255, "rgb")],
    ids=["float", "opaque", "extra fields", "0 to 1"],
)
def test_pcd(tmp_path, form, colors):
    check(tmp_path / "a b é.PCD", pcd(table(**colors), form))


@pytest.mark.parametrize("form", PCD_FORMS[1:])
def test_a_packed_colour_that_is_nan_as_a_float_keeps_its_point(tmp_path, form):
    assert np.isnan(OPAQUE.view("f4")[[0, 2]]).all()
    check(tmp_path / "a.pcd", pcd(table(rgb=OPAQUE.view("f4")), form))


def test_a_packed_colour_printed_as_a_whole_number_under_type_f(tmp_path):
    check(tmp_path / "a.pcd", pcd(table(rgb=OPAQUE)).replace(b"F F F U", b"F F F F"))


def test_an_old_pcd_with_fewer_header_lines(tmp_path):
    lines = pcd(table(rgb=PACKED)).replace(b"VERSION 0.7", b"VERSION .5").splitlines()
    check(tmp_path / "a.pcd", b"\n".join(line for line in lines if not line.startswith((b"COUNT", b"VIEWPOINT"))))


@pytest.mark.parametrize(("name", "write", "form"), [("a.ply", ply, PLY_FORMS[1]), ("a.pcd", pcd, "ascii")])
def test_no_colour(tmp_path, name, write, form):
    check(tmp_path / name, write(table(**EXTRA), form), None)


@pytest.mark.parametrize("habit", [*HABITS.values(), lambda data: data.replace(b" ", b"\t")], ids=[*HABITS, "tabs"])
def test_text_clouds(tmp_path, habit):
    check(tmp_path / "a.ply", habit(ply(table(**channels()), faces=2)))
    check(tmp_path / "a.pcd", habit(pcd(table(rgb=PACKED))))


@pytest.mark.parametrize("habit", HABITS.values(), ids=HABITS)
def test_an_object_list(tmp_path, office, habit):
    objects = [item | {"label": item["label"].title().replace(" ", "_"), "track": 7} for item in OFFICE["objects"]]
    (path := tmp_path / "mon bureau é.JSON").write_bytes(habit(json.dumps({"objects": objects}, indent=1).encode()))
    assert object_list(read(path)) == object_list(office)


@pytest.mark.parametrize("label", ["Office_Chair", "OFFICE CHAIR", " office-chair\0"])
def test_labels(label):
    scene = room(OFFICE["objects"][0] | {"label": label}, *OFFICE["objects"][3:])
    assert api.ground(scene, "the office chair").selected == (WINDOW_CHAIR,)


def test_a_label_with_an_inner_capital_is_one_word():
    scene = room(OFFICE["objects"][0] | {"label": "PlayStation"}, *OFFICE["objects"][3:])
    assert api.ground(scene, "the playstation").selected == (WINDOW_CHAIR,)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_mesh_with_a_bom_other_colour_names_and_a_repeated_field(tmp_path, form):
    colors = channels(names=("diffuse_red", "diffuse_green", "diffuse_blue"))
    data = ply(table(**colors, extra1=OPAQUE, extra2=OPAQUE), form, faces=2).replace(b"extra2", b"extra1")
    (tmp_path / "a.ply").write_bytes(b"\xef\xbb\xbf" + data)
    assert np.array_equal(read(tmp_path / "a.ply").colors, COLORS)


def test_a_comment_after_the_last_row(tmp_path):
    (tmp_path / "a.pcd").write_bytes(pcd(table()) + b"# the end\n")
    assert len(read(tmp_path / "a.pcd").points) == len(POINTS)


@pytest.mark.parametrize("habit", HABITS.values(), ids=HABITS)
def test_a_folder_of_frames(tmp_path, habit):
    clean, folder = read(one_frame(tmp_path / "clean"))[0], one_frame(tmp_path / "mes prises é")
    for path in list(folder.glob("*/*")):
        if path.suffix == ".txt":
            path.write_bytes(habit(path.read_bytes()))
        path.rename(path.with_suffix(path.suffix.upper()))
    (folder / "color/Thumbs.db").touch()
    (folder / "depth/._0.png").touch()
    (frame,) = read(folder)
    assert np.array_equal(frame.cloud().points, clean.cloud().points, equal_nan=True)
    assert np.array_equal(frame.color, clean.color)


@pytest.mark.parametrize("habit", HABITS.values(), ids=HABITS)
def test_a_training_config(tmp_path, shipped, habit):
    (tmp_path / "a é.YAML").write_bytes(habit((shipped / "dialogue.yaml").read_bytes()))
    assert load_train_config(tmp_path / "a é.YAML") == load_train_config(shipped / "dialogue.yaml")


@pytest.mark.parametrize("habit", HABITS.values(), ids=HABITS)
def test_queries_about_a_saved_scene(tmp_path, capsys, habit):
    save_scene(scanned_office(), scene := tmp_path / "mon bureau é.ATRES")
    row = json.dumps({"id": "é", "scene": str(scene), "text": "the black chair", "note": 1}, ensure_ascii=False)
    (tmp_path / "Q.JSONL").write_bytes(habit(f"{row}\n{row}\n".encode()))
    assert main(["predict", str(tmp_path / "Q.JSONL")]) == 0
    answers = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(answer["id"], answer["selected"]) for answer in answers] == [("é", [DESK_CHAIR])] * 2


@pytest.mark.parametrize("case", [str.upper, str.title, str.capitalize])
def test_sentences_replies_and_questions_in_any_letter_case(office, case):
    for sentence, *replies in (
        ["bring me the mug that's on the desk"],
        ["facing the window, the chair on the right"],
        ["a chair", "i don't know", "no, it is next to the window"],
    ):
        plain = api.ground(office, sentence, replies)
        assert api.ground(office, case(sentence), map(case, replies)).to_json(True) == plain.to_json(True)
    assert plain.selected == (WINDOW_CHAIR,)
    for question in ("how many chairs are there?", "what's on the desk?", "what colour is the door?"):
        assert api.ask(office, case(question)).text == api.ask(office, question).text


def test_a_row_with_no_colour_leaves_the_others_theirs(tmp_path):
    data = pcd(table(rgb=OPAQUE)).replace(b"nan 1.0 1.0 %d" % OPAQUE[1], b"nan nan nan nan")
    check(tmp_path / "a.pcd", data, COLORS * (np.arange(6) != 1)[:, None])


def test_colours_from_0_to_1_may_overshoot(tmp_path):
    check(tmp_path / "a.ply", ply(table(**channels((COLORS / 255 * 1.0001).astype("f4")))))
    (path := tmp_path / "a.json").write_text(
        json.dumps({"objects": [OFFICE["objects"][0] | {"color": [1.01, 0.2, 0]}]})
    )
    assert read(path).objects[0].color == (255, 51, 0)


def test_extra_fields_with_odd_names(tmp_path):
    records = table(**{"Return(s)": EXTRA["ring"]}, rgb=PACKED)
    for form in PCD_FORMS:
        check(tmp_path / "a.pcd", pcd(records, form))
    check(tmp_path / "a.ply", ply(table(**{"Scalar field": EXTRA["ring"]} | channels())))
