import pytest

from atres_ros.errors import InputError
from atres_ros.readers.labels import read_labels

NAMES = ["person", "coffee table", "7 up"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffperson \r\ncoffee table\r\n7 up\r\n\r\n"),
        ("a.txt", "# classes\n\nperson  # anyone\ncoffee table\n# drinks\n7 up"),
        ("a.txt", "person\n\ncoffee table\n\n7 up\n"),
        ("a.txt", "0: person\n1: coffee table\n2: 7 up"),
        ("a.txt", "2  7 up\n\n0  person\n1\tcoffee table"),
        ("a.txt", "names:\n  - person\n  - 'coffee table'\n  - 7 up"),
        ("a.csv", 'id,name\n0,person\n1,"coffee table"\n2,7 up'),
        ("a.csv", '"id","note","name"\n"0.0","","person"\n1.0,low,coffee table\n2.0,,7 up'),
        ("a.csv", "person;0\ncoffee table;1\n7 up;2"),
        ("a.yaml", "nc: 3\nnames:\n  0: person\n  1: coffee table\n  2: 7 up"),
        ("a.json", '{"id2label": {"0": "person", "1": "coffee table", "2": "7 up"}}'),
        ("a.json", '["person", "coffee table", "7 up"]'),
    ],
)
def test_labels_as_people_and_tools_write_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_labels(tmp_path / name) == NAMES


@pytest.mark.parametrize("text", ["chair\n\ntable", "0 chair\n2 table"])
def test_a_class_may_have_no_name(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_labels(tmp_path / "a.txt") == ["chair", "", "table"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nchair\ntable", "number the lines"),
        ("# seats\nchair\nsofa\n\n# others\ntable", "number the lines"),
        ("0: chair\n0: table", "a number twice"),
        ("0: chair\n1: table\nmug", "'mug' has none"),
        ("0\n1\n2", "no names"),
        ("# nothing yet", "names no class"),
    ],
)
def test_a_file_that_could_shift_the_classes_is_refused(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=rf"a\.txt: .*{cause}"):
        read_labels(tmp_path / "a.txt")
