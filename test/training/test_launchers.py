"""Two hosts are two network namespaces with a cable between them. They have no route to anything else."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from atres_ros.config import Config
from atres_ros.training.run import train

ADDRESSES, PORT, CABLE = ("192.0.2.1", "192.0.2.2"), "29500", "cable"
pytestmark = pytest.mark.slow


def torchrun(host):
    place = ["--node-rank", str(host), "--master-addr", ADDRESSES[0], "--master-port", PORT]
    return ["torch.distributed.run", "--nnodes", "2", "--nproc-per-node", "1", *place]


def accelerate(host):
    place = ["--machine_rank", str(host), "--main_process_ip", ADDRESSES[0], "--main_process_port", PORT]
    return ["accelerate.commands.launch", "--multi_gpu", "--num_machines", "2", "--num_processes", "2", *place]


def inside(holder):
    return ["nsenter", "--target", str(holder.pid), "--user", "--net", "--preserve-credentials"]


@pytest.fixture(scope="module")
def hosts():
    """For each host, the start of a command that runs on it."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs util-linux and iproute2")
    if subprocess.run(["unshare", "-rn", "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
        pytest.skip("this system does not let a user make network namespaces")
    with ExitStack() as stack:

        def held(*command):
            holder = subprocess.Popen(
                [*command, "sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            stack.enter_context(holder).stdout.readline()
            return holder

        second = held(*inside(first := held("unshare", "-rn")), "unshare", "-n")
        cable = f"ip link add {CABLE} type veth peer name {CABLE} netns {second.pid}"
        subprocess.run([*inside(first), *cable.split()], check=True)
        for holder, address in zip((first, second), ADDRESSES, strict=True):
            script = f"ip address add {address}/24 dev {CABLE} && ip link set {CABLE} up && ip link set lo up"
            subprocess.run([*inside(holder), "sh", "-c", script], check=True)
        yield inside(first), inside(second)


@contextmanager
def launched(hosts, launcher, config, outs):
    """Whatever still runs at the end is killed."""
    environment, processes = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": CABLE}, []
    for host, (prefix, out) in enumerate(zip(hosts, outs, strict=True)):
        command = [*prefix, sys.executable, "-m", *launcher(host), "-m", "atres_ros.cli", "train", config, "--out", out]
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([*command, "--device", "cpu"], env=environment, text=True, **pipes))
    try:
        yield processes
    finally:
        running = [psutil.Process(process.pid) for process in processes if process.poll() is None]
        for process in [each for parent in running for each in (parent, *parent.children(recursive=True))]:
            process.kill()
        for process in processes:
            process.communicate()


def finished(*arguments):
    """Each host's exit status, output and log."""
    with launched(*arguments) as processes:
        said = [process.communicate(timeout=900) for process in processes]
        return [(process.returncode, *each) for process, each in zip(processes, said, strict=True)]


def test_two_hosts_train_as_two_local_processes_do_and_resume_under_another_launcher(hosts, tiny, saved, tmp_path):
    config, local, apart = tiny.changed({"optimizer.steps": 40}), tmp_path / "local", tmp_path / "apart"
    with launched(hosts, torchrun, saved(config), [apart] * 2) as processes:
        while not (apart / "atres-unfinished/state.json").exists():
            assert processes[0].poll() is None, processes[0].stderr.read()
            time.sleep(0.01)
    first, second = finished(hosts, accelerate, saved(config), [apart] * 2)
    assert (first[0], second[0]) == (0, 0), first[2] + second[2]
    assert "resuming after step" in first[2]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        figures = train(config.changed({"run.processes": 2}), local, Config(device="cpu"))
    assert (json.loads(first[1]), second[1]) == (figures, "")
    for name in ("model.safetensors", "curves.jsonl"):
        assert (apart / name).read_bytes() == (local / name).read_bytes()


def test_hosts_that_do_not_share_the_folder_both_say_so(hosts, tiny, saved, tmp_path):
    for status, _, log in finished(hosts, torchrun, saved(tiny), [tmp_path / "one", tmp_path / "other"]):
        assert status and "every host must mount this folder" in log
