"""Kills, full disks, Ctrl-C, too little memory and bad settings."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from readers.samples import LFS, scanned_office

from atres_ros.cli.main import config_from, main, parser
from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.scene.archive import save_scene

ATRES = Path(sys.executable).with_name("atres")
# Each output, and the command that writes it. The viewer's audit has none.
SAVES = {
    "copy.atres": "scan office.atres --out copy.atres",
    "mask.ply": "ground office.atres desk --mask mask.ply",
    "found.png": "ground office.atres desk --picture found.png",
    "data/dialogues.jsonl": "generate office.atres --out data",
    "played.jsonl": "eval one.jsonl --transcripts played.jsonl",
    "plots.png": "eval one.jsonl --plots plots.png",
    "one.verdicts.json": "",
}
# In a fork for each save and fault, no file may pass 64 bytes once the save has begun; OpenMP may write one
# before that. The write that does fails, or is killed.
SAVER = """
import json, os, resource, signal, sys
from pathlib import Path
import atres_ros.cli.eval, atres_ros.cli.ground, atres_ros.cli.generate, atres_ros.scene.picture, matplotlib.figure
from atres_ros.cli.ending import exit_code
from atres_ros.cli.main import main
from atres_ros.web.verdicts import Audit

cap = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))
for command in json.loads(sys.argv[1]):
    for fault in (signal.SIG_IGN, lambda *_: os.kill(os.getpid(), signal.SIGKILL)):
        if not os.fork():
            signal.signal(signal.SIGXFSZ, fault)
            sys.addaudithook(lambda event, _: event == "tempfile.mkdtemp" and cap())
            os._exit(main(command.split()) if command else exit_code(lambda: Audit(Path("one.jsonl")).judge(0, 1, 1)))
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(list(Path().rglob(".atres-*"))), flush=True)
"""
# Ctrl-C arrives while a module is being imported.
INTERRUPTED = """
import signal, sys
module = sys.argv.pop(1)
sys.addaudithook(lambda event, args: event == "import" and args[0] == module and signal.raise_signal(signal.SIGINT))
from atres_ros.cli.main import main
sys.exit(main())
"""


def run(*command, **options):
    options = {"stdout": subprocess.PIPE, "preexec_fn": heed_ctrl_c} | options
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)


def heed_ctrl_c():
    """The tests may run as a background job, whose children ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_full_disk_or_a_kill_during_any_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scene(scanned_office(), "office.atres")
    assert main(SAVES["data/dialogues.jsonl"].split()) == 0
    row = json.loads(Path("data/dialogues.jsonl").read_text().splitlines()[0])
    Path("one.jsonl").write_text(json.dumps(row | {"scene": "office.atres"}))
    earlier = '{"version": 1, "verdicts": {}}'
    for name in SAVES:
        Path(name).write_text(earlier)

    done = run(sys.executable, "-Bc", SAVER, json.dumps(list(SAVES.values())))  # -B, or it would leave cut .pyc files
    assert [Path(name).read_text() for name in SAVES] == [earlier] * len(SAVES)
    assert done.stderr.splitlines() == [f"atres: {name}: cannot write: File too large" for name in SAVES]
    # Only a kill leaves its scratch folder behind, which shows that it came in the midst of the save.
    assert done.stdout.splitlines() == [line for n in range(len(SAVES)) for line in (f"2 {n}", f"-9 {n + 1}")]


def test_a_full_disk_under_standard_output(office_file):
    with Path("/dev/full").open("w") as full:
        done = run(ATRES, "scan", office_file, stdout=full)
    assert (done.returncode, done.stderr) == (1, "atres: No space left on device\n")


@pytest.mark.parametrize("module", ["pydantic", "numpy.linalg"])
def test_ctrl_c_while_it_starts(office_file, module):
    done = run(sys.executable, "-c", INTERRUPTED, module, "scan", office_file)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_ctrl_c_at_a_question(office_file):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([ATRES, "ground", office_file, "the chair"], preexec_fn=heed_ctrl_c, **pipes) as process:
        said = b""
        while b"?" not in said:
            more = os.read(process.stderr.fileno(), 4096)
            assert more, said
            said += more
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read().strip()) == (130, b"")


def test_running_out_of_memory_is_one_line(capsys):
    import torch

    from atres_ros.cli.ending import exit_code

    for allocate in (lambda: bytearray(2**60), lambda: torch.empty(2**58)):
        assert exit_code(allocate) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith("atres: out of memory")


def test_a_model_that_does_not_load_is_one_line(tmp_path, refusal):
    (folder := tmp_path / Config().models.segmenter).mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        (folder / name).write_bytes(LFS)
    assert refusal("scan", "example", "--models", tmp_path, "--device", "cpu").startswith(f"atres: {folder}")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["perception.max_veiws=3"], "perception.max_veiws: there is no such name (got '3'); did you mean"),
        (["max_views=3"], "did you mean perception.max_views?"),
        (["perception.max_range_m=nan"], "perception.max_range_m: Input should be a finite"),
        (["perception.max_views=true"], "perception.max_views"),
        (["perception.max_views=0"], "perception.max_views"),
        (["checkpoint"], "'checkpoint': write NAME=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_by_name_before_the_scene_is_read(refusal, settings, said):
    assert said in refusal("scan", "absent.ply", *(f"--set={setting}" for setting in settings))


@pytest.mark.parametrize("value", [True, float("nan"), float("inf"), None, "far", [1]])
def test_a_bad_setting_in_python(value):
    with pytest.raises(InputError, match=r"perception\.max_range_m"):
        Config().changed({"perception.max_range_m": value})
    with pytest.raises(ValueError, match=r"perception\.max_range_m"):
        Config(perception={"max_range_m": value})


def test_a_flag_wins_over_set_and_a_later_set_over_an_earlier():
    words = "scan a.ply --up z --set perception.up=y --set perception.max_views=3 --set perception.max_views=4"
    perception = config_from(parser().parse_args(words.split())).perception
    assert (perception.up, perception.max_views) == ("z", 4)
