"""Whatever the parsers are given, only an `InputError` escapes, with one line and no warning."""

import json
import re
import warnings
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from readers.samples import OPAQUE, channels, one_frame, pcd, ply, repack, scanned_office, table
from rooms import OFFICE

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config, flatten
from atres_ros.errors import InputError
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.readers.messages import decode_cloud
from atres_ros.readers.read import read
from atres_ros.scene.archive import save_scene
from atres_ros.scene.object_list import object_list
from atres_ros.scene.scene import Scene

FILES = {
    "text.ply": ply(table(**channels()), faces=2),
    "binary.ply": ply(table(**channels()), "binary_big_endian"),
    "mesh.ply": ply(table(**channels()), "binary_little_endian", faces=2),
    "text.pcd": pcd(table(rgba=OPAQUE)),
    "binary.pcd": pcd(table(rgba=OPAQUE), "binary"),
    "compressed.pcd": pcd(table(rgba=OPAQUE), "binary_compressed"),
    "list.json": json.dumps({"objects": OFFICE["objects"][:5], "up": [0, 0, 1], "viewpoint": [1, 1, 1]}).encode(),
}
ODD = re.split(" ", "0 -1 1 2 8 4294967296 1e308 1e-320 nan NaN inf null true [] {} x _ list vertex rgb U é  \n \0")
WORDS = """the a chair chairs desk mug window door it one ones is are not no yes and or but of to on in by next between
left right facing second largest closest two 2 99999999999999999999 ² ٣ red black both all other that which from with
bring put how many what where there actually number than 's n't , . ? - " ( İ ß"""
edits = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from(ODD) | st.binary(max_size=4) | st.none()), min_size=1, max_size=3
)
sentences = st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=12).map(" ".join)
arrays = st.builds(
    lambda shape, value, kind: np.full(shape, value).astype(kind),
    st.sampled_from([(), (0,), (2,), (40,), (4, 4), (440, 3), (0, 3)]),
    st.sampled_from([0, 1, -1, 300]),
    st.sampled_from(["f8", "f2", "i8", ">i4", "u1", "u8", "?", "U3", "c8"]),
)
with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def edited(data, changes):
    """A text replaces a word, bytes overwrite, and None cuts."""
    for place, new in changes:
        at = place % (len(data) + 1)
        if isinstance(new, str) and (words := list(re.finditer(rb"[\w.+-]+", data))):
            start, end = words[place % len(words)].span()
            data = data[:start] + new.encode() + data[end:]
        else:
            data = data[:at] + (new + data[at + len(new) :] if isinstance(new, bytes) else b"")
    return data


@contextmanager
def refused_or_taken():
    with warnings.catch_warnings(record=True) as warned:
        for category in (RuntimeWarning, UserWarning):
            warnings.simplefilter("always", category)
        try:
            yield
        except InputError as error:
            assert "\n" not in str(error)
    said = [str(w.message) for w in warned if issubclass(w.category, (RuntimeWarning, UserWarning))]
    assert not said, said


def use(path):
    """What is taken must also serve."""
    with refused_or_taken():
        content = read(path)
        if isinstance(content, Scene):
            json.dumps([object_list(content), api.ground(content, "the chair by the desk").to_json()], allow_nan=False)
        elif isinstance(content, FrameFolder):
            content[0].cloud()
        else:
            assert np.isfinite(content.points[content.valid]).all()
            assert content.display_colors.shape == content.points.shape


@pytest.mark.parametrize("name", FILES)
@with_fixtures
@given(edits)
def test_clouds_and_object_lists(tmp_path, capfd, name, changes):
    (tmp_path / name).write_bytes(edited(FILES[name], changes))
    use(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@with_fixtures
@given(edits, st.sampled_from(["header", "points", "colors", "shape", "sensor_pose", "viewpoint", "indices_2"]), arrays)
def test_saved_scenes(tmp_path, changes, name, array):
    save_scene(scanned_office(), path := tmp_path / "a.atres")
    whole = path.read_bytes()
    with np.load(path) as members:
        header = np.array(edited(str(members["header"]).encode(), changes).decode(errors="replace"))
    for members in ({name: array}, {"header": header}):
        repack(path, **members)
        use(path)
        path.write_bytes(whole)
    path.write_bytes(edited(whole, changes))
    use(path)


@with_fixtures
@given(edits, st.sampled_from(["pose/0.txt", "depth/0.png", "color/0.jpg", "intrinsic/intrinsic_depth.txt"]))
def test_frame_folders(tmp_path_factory, changes, name):
    folder = one_frame(tmp_path_factory.mktemp("frames"))
    (folder / name).write_bytes(edited((folder / name).read_bytes(), changes))
    use(folder)


@with_fixtures
@given(edits)
@example([(1, "NaN")])
def test_rows_of_queries(office_file, monkeypatch, capsys, tmp_path, changes):
    monkeypatch.chdir(office_file.parent)
    row = json.dumps({"id": 1, "scene": office_file.name, "text": "the chair", "replies": ["black"]})
    (tmp_path / "q.jsonl").write_bytes(edited(row.encode(), changes))
    code = main(["predict", str(tmp_path / "q.jsonl")])
    printed = capsys.readouterr()
    assert (code, len(printed.err.splitlines())) in ((0, 0), (2, 1))
    json.dumps([json.loads(line) for line in printed.out.splitlines()], allow_nan=False)


@given(
    st.dictionaries(
        st.sampled_from([*flatten(Config().model_dump()), "perception", "device.x", ".", ""]) | st.text(max_size=5),
        st.sampled_from(ODD) | st.floats() | st.integers() | st.booleans() | st.none() | st.just({}) | st.just({1: 2}),
        max_size=3,
    )
)
def test_settings(values):
    with suppress(InputError):
        config = Config().changed(values)
        assert Config.checked(config.model_dump()) == config


@given(st.data())
def test_point_cloud_messages(data):
    def number(usual):
        return data.draw(st.sampled_from([usual] * 12 + [0, 1, 3, 8, 2**31, 2**32 - 1]))

    names = data.draw(st.sampled_from(["x y z rgb", "x y z r g b", "x y z x", "x y"])).split()
    message = SimpleNamespace(
        fields=[
            SimpleNamespace(name=name, offset=number(4 * n), datatype=number(7) % 256, count=number(1))
            for n, name in enumerate(names)
        ],
        **{name: number(usual) for name, usual in (("height", 2), ("width", 2), ("point_step", 24), ("row_step", 48))},
        is_bigendian=data.draw(st.booleans()),
        data=data.draw(st.binary(min_size=90, max_size=100)),
    )
    with refused_or_taken():
        assert len(decode_cloud(message).points) == message.height * message.width


@given(sentences, st.lists(sentences, max_size=3))
def test_sentences_replies_and_questions(office, sentence, replies):
    for result in (api.ground(office, sentence, replies), api.ground(office, "the chair", [sentence, *replies])):
        assert result.status in ("found", "ambiguous", "not_found")
        json.dumps(result.to_json(True), allow_nan=False)
    assert api.ask(office, sentence).text
