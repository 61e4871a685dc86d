"""A file that cannot be used gets one line that names it and the cause, and exit 2."""

import io
import json
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from numpy.lib.format import write_array_header_1_0
from readers.samples import LFS, one_frame, pcd, ply, repack, scanned_office, table
from rooms import OFFICE, bumpy_frame

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.errors import InputError
from atres_ros.readers.cloud_files import read_ply
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.limits import MAX_OBJECTS, MAX_POINTS, MAX_TEXT_BYTES

RECORDS = table(bumpy_frame().cloud().points)
WHOLE = {
    "text.ply": ply(RECORDS),
    "binary.ply": ply(RECORDS, "binary_little_endian"),
    "text_mesh.ply": ply(table(), faces=500),
    "binary_mesh.ply": ply(table(), "binary_little_endian", faces=500),
    "text.pcd": pcd(RECORDS),
    "binary.pcd": pcd(RECORDS, "binary"),
    "compressed.pcd": pcd(RECORDS, "binary_compressed"),
    "list.json": json.dumps(OFFICE).encode(),
}
FRAME_FILES = ("pose/0.txt", "depth/0.png", "color/0.jpg", "intrinsic/intrinsic_depth.txt")
# Runs each command with 150 MB to spare.
CAPPED = """
import json, resource, sys
import pypcd4, atres_ros.api
from atres_ros.cli.main import main
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 150_000_000,) * 2)
print([main(command) for command in json.loads(sys.argv[1])])
"""


@pytest.fixture
def cause(capfd, recwarn):
    """What follows the file's name. Libraries' own printing and warnings count as lines."""

    def run(path, *command):
        assert main([*map(str, command or ("scan", path))]) == 2
        printed = capfd.readouterr()
        (line,) = printed.err.splitlines()
        assert line.startswith(f"atres: {path}: ")
        assert not printed.out and not [w for w in recwarn if issubclass(w.category, (RuntimeWarning, UserWarning))]
        return line.removeprefix(f"atres: {path}: ")

    return run


@pytest.fixture
def saved(tmp_path):
    save_scene(scanned_office(), tmp_path / "a.atres")
    return tmp_path / "a.atres"


@pytest.mark.parametrize("name", [*WHOLE, "a.atres"])
def test_a_missing_empty_cut_or_wrong_file(tmp_path, saved, cause, name):
    whole, path = WHOLE.get(name) or saved.read_bytes(), tmp_path / f"my {name}"
    assert "No such file" in cause(path)
    for data, said in (
        (b"", "empty"),
        (whole[:40], "not a valid"),
        (whole[: whole.rfind(b"\n", 0, len(whole) // 2) + 1 or 99], "EOF" if name == "list.json" else "cut short"),
        (whole[: len(whole) // 2], "not a valid"),
        (b"\x89PNG\r\n\x1a\n" * 50, "not a valid"),
    ):
        path.write_bytes(data)
        assert said in cause(path)


@pytest.mark.parametrize("name", ["a.ply", "a.pcd", "a.json", "a.atres", "a.mcap", "a.db3", "a.bag"])
def test_a_git_lfs_pointer_as_the_scene(tmp_path, cause, name):
    (tmp_path / name).write_bytes(LFS)
    assert "git lfs pull" in cause(tmp_path / name)


@pytest.mark.parametrize("name", [*FRAME_FILES, "a_0.mcap", "a_0.db3.zstd", "metadata.yaml"])
def test_a_git_lfs_pointer_in_a_folder(tmp_path, cause, name):
    if name in FRAME_FILES:
        one_frame(tmp_path)
    else:
        (tmp_path / "metadata.yaml").write_text("rosbag2_bagfile_information: {}")
    (tmp_path / name).write_bytes(LFS)
    assert "git lfs pull" in cause(tmp_path / name, "scan", tmp_path)


def test_a_git_lfs_pointer_as_any_other_input(tmp_path, office_file, cause):
    for name, *command in (
        ["q.jsonl", "predict"],
        ["d.jsonl", "eval"],
        ["d.csv", "eval", "--truth", office_file.parent],
        ["c.yaml", "train", "--out", tmp_path / "out"],
        ["a.wav", "ground", office_file, "--audio"],
    ):
        (tmp_path / name).write_bytes(LFS)
        assert "git lfs pull" in cause(tmp_path / name, *command, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("text.ply", b"float z", b"float w", "needs fields x, y and z"),
        ("binary_mesh.ply", b"float z", b"float w", "needs fields x, y and z"),
        ("text.ply", b"float z\n", b"float z\nproperty float t\n", "rows have 3 values"),
        ("text.ply", b"vertex 3072", b"vertex 3000", "more rows"),
        ("text.pcd", b"WIDTH 3072", b"WIDTH 3000", "WIDTH"),
        ("list.json", b"3.0", b"NaN", "objects.0.center.0: Input should be a finite"),
        ("list.json", b'"size"', b'"extent"', "objects.0.size: Field required"),
        ("list.json", b'"id": 2,', b'"id": 1,', "id 1 is used more than once"),
        ("list.json", b"chair", "chaîr".encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, cause, name, old, new, said):
    (tmp_path / name).write_bytes(WHOLE[name].replace(old, new, 1))
    assert said in cause(tmp_path / name)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"indices_2": np.zeros(0, int)}, "object 2 has no points"),
        ({"indices_2": None}, "object 2 has no points"),
        ({"indices_2": np.array([10**6])}, "points that the cloud lacks"),
        ({"points": np.full((440, 3), np.nan)}, "points that the cloud lacks"),
        ({"colors": np.zeros((5, 3), np.uint8)}, "colors cannot be"),
        ({"sensor_pose": np.full((4, 4), np.nan)}, "not finite"),
        ({"header": None}, "no header"),
    ],
)
def test_a_damaged_saved_scene(saved, cause, changes, said):
    repack(saved, **changes)
    assert said in cause(saved)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seed: 1\nloss:\n\tsel: 1\n", "line 5: "),
        ("seed: 1\nseed: 2\n", "line 4: seed is given twice"),
        ("loss: {stop: yes}", "loss.stop: must be a number"),
        ("loss: {stop: .nan}", "loss.stop: Input should be a finite"),
        ("loss: {stpo: 1}", "loss.stpo: there is no such name"),
    ],
)
def test_a_bad_training_config(tmp_path, cause, text, said):
    (path := tmp_path / "c.yaml").write_text(f"version: 1\nmodel: dialogue\n{text}")
    assert said in cause(path, "train", path, "--out", tmp_path / "out")


def test_what_is_past_a_limit_or_only_claimed_is_refused_in_little_memory(tmp_path):
    said = {}

    def add(name, data, words):
        (tmp_path / name).write_bytes(data)
        said[name.partition("/")[0]] = words

    for count, words in ((MAX_POINTS, "cut short"), (MAX_POINTS + 1, "the limit is 50,000,000")):
        for name, data in list(WHOLE.items())[:-1]:
            for old in (b"vertex 3072", b"vertex 6", b"WIDTH 3072", b"POINTS 3072"):
                data = data.replace(old, old.split()[0] + b" %d" % count)
            is_vague = count == MAX_POINTS and name in ("compressed.pcd", "text_mesh.ply")
            add(f"{count}{name}", data, "not a valid" if is_vague else words)
        save_scene(scanned_office(), path := tmp_path / f"{count}.atres")
        write_array_header_1_0(file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (count, 3)})
        repack(path, points=file.getvalue())
        said[path.name] = words.replace("cut short", "too small")
    header, _, _ = WHOLE["compressed.pcd"].replace(b"3072", b"%d" % MAX_POINTS).partition(b"compressed\n")
    add("sizes.pcd", header + b"compressed\n" + struct.pack("<II", 4, 12 * MAX_POINTS) + bytes(4), "claim to unpack")
    add("count.pcd", WHOLE["binary.pcd"].replace(b"COUNT 1 1 1", b"COUNT 1 1 999999999"), "values a point")
    zipped = bytearray(path.read_bytes())
    struct.pack_into("<I", zipped, zipped.index(b"PK\1\2") + 24, 2**32 - 2)
    add("zip.atres", zipped, "bytes unpacked")
    add("many.json", json.dumps({"objects": OFFICE["objects"][:1] * (MAX_OBJECTS + 1)}).encode(), "the limit is 10,000")
    add("most.json", b'{"objects": [%s{}]}' % (b'{"center": [0, 0, 0]},' * 2_000_000), "the limit is 10,000")
    add("other.json", b'{"objects": [%s{}]}' % (b'{"centre": [0, 0, 0]},' * 2_000_000), 'has a "center"')
    add("long.json", b"{", "bytes, and the limit")
    os.truncate(tmp_path / "long.json", MAX_TEXT_BYTES + 1)
    for side in (8000, 10_000, 60_000):  # Pillow would take, warn of and refuse these
        png = bytearray((one_frame(tmp_path / f"png{side}") / "depth/0.png").read_bytes())
        struct.pack_into(">II", png, 16, side, side)
        struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
        add(f"png{side}/depth/0.png", png, "pixels")
        jpeg = bytearray((one_frame(tmp_path / f"jpeg{side}") / "color/0.jpg").read_bytes())
        struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
        add(f"jpeg{side}/color/0.jpg", jpeg, "pixels")

    command = [sys.executable, "-c", CAPPED, json.dumps([["scan", name] for name in said])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == [2] * len(said)
    for (name, words), line in zip(said.items(), done.stderr.splitlines(), strict=True):
        assert line.startswith(f"atres: {name}") and words in line and "memory" not in line


def test_the_limits_hold_in_python_too(office):
    with pytest.raises(InputError, match="the limit is 50,000,000"):
        api.scan(Cloud(np.broadcast_to(1.0, (MAX_POINTS + 1, 3))))
    result = api.ground(office, "the chair " * 101)
    assert result.status == "not_found" and "the limit is 1000" in result.message


def test_a_binary_ply_that_holds_more_than_its_header_says(tmp_path, refusal):
    (path := tmp_path / "a.ply").write_bytes(WHOLE["binary.ply"].replace(b"vertex %d" % len(RECORDS), b"vertex 200"))
    assert "more rows than its header says" in refusal("scan", path)


def test_a_few_bytes_after_a_binary_ply_are_no_row(tmp_path):
    (path := tmp_path / "a.ply").write_bytes(WHOLE["binary.ply"] + b"end\n")
    assert len(read_ply(path).points) == len(RECORDS)


def test_a_cloud_made_in_python_has_its_missing_readings_found():
    with pytest.raises(InputError, match="has 1 valid points"):
        api.scan(Cloud(np.array([[1, 2, np.nan], [0, 0, 0], [1, np.inf, 1], [1, 2, 3]])))
