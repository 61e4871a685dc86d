"""Python, the packages that pip installs, and the system libraries that they load."""

import platform
import sys
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from atres_ros.doctor.findings import Finding, failure_of

EXTRAS = ("eval", "speech", "train", "viewer")
REINSTALL = "run `pip install .` in the package's folder"
TORCH = "install torch 2.6 or newer as it is built for this computer, from pytorch.org, or from NVIDIA for a Jetson"
OPEN3D = "sudo apt-get install libusb-1.0-0 libgl1 libegl1 libgomp1"
SPCONV = "uninstall every spconv and cumm, and then `pip install '.[spconv-cu126]'`"
PORTAUDIO = "sudo apt-get install libportaudio2 libsndfile1"


def check_install() -> Iterator[Finding]:
    python = f"{platform.python_version()} on {platform.machine()}, {sys.executable}"
    if sys.version_info < (3, 13):
        yield Finding("ok", "python", python)
    else:
        yield Finding("warn", "python", f"{python} has not been tested", "use Python 3.10 to 3.12")
    # colcon's build has metadata of this name too, with no requirements in it.
    lines = next((found.requires for found in metadata.distributions(name="atres_ros") if found.requires), [])
    if not (declared := [Requirement(line) for line in lines]):
        yield Finding("FAULT", "packages", "pip has not installed atres_ros for this Python", REINSTALL)
        return
    core = _wanted(declared, "")
    if unmet := _unmet(core):
        # pip would replace a vendor's torch with one that cannot use the GPU.
        fix = f"{TORCH}; then {REINSTALL}" if any(line.startswith("torch is") for line in unmet) else REINSTALL
        yield Finding("FAULT", "packages", "; ".join(unmet), fix)
    elif failure := failure_of("import atres_ros.api, atres_ros.mapping.scan"):
        yield Finding("FAULT", "packages", failure, "make the venv anew; one of its packages does not fit another")
    else:
        yield Finding("ok", "packages", f"all {len(core)} are installed, with numpy {metadata.version('numpy')}")
    yield _torch()
    yield from _check_spconv()
    yield _loads("open3d", OPEN3D, REINSTALL)
    lacking = [extra for extra in EXTRAS if _unmet([item for item in _wanted(declared, extra) if item not in core])]
    present = [extra for extra in EXTRAS if extra not in lacking]
    more = f"; `pip install '.[{','.join(lacking)}]'` in the package's folder adds the rest" if lacking else ""
    yield Finding("ok", "extras", (", ".join(present) or "none") + more)
    if "speech" in present and (failure := failure_of("import sounddevice, soundfile")):
        yield Finding("warn", "audio", failure, PORTAUDIO)


def _torch() -> Finding:
    if (loaded := _loads("torch", TORCH)).level != "ok":
        return loaded
    if failure_of("from transformers.utils import is_torch_available; assert is_torch_available()") == "AssertionError":
        return Finding("FAULT", "torch", f"transformers does not accept torch {metadata.version('torch')}", TORCH)
    return loaded


def _check_spconv() -> Iterator[Finding]:
    names = {canonicalize_name(found.name or "") for found in metadata.distributions()}
    builds = sorted(name for name in names if name.startswith("spconv"))
    if len(builds) > 1:
        yield Finding("FAULT", "spconv", f"{' and '.join(builds)} share their files", SPCONV)
    elif builds == ["spconv-cu120"] and not metadata.version("numpy").startswith("1."):
        yield Finding("FAULT", "spconv", "spconv-cu120 crashes beside numpy 2", SPCONV)


def _wanted(declared: list[Requirement], extra: str) -> list[Requirement]:
    return [item for item in declared if not item.marker or item.marker.evaluate({"extra": extra})]


def _unmet(wanted: list[Requirement]) -> list[str]:
    unmet = []
    for item in wanted:
        try:
            if not item.specifier.contains(version := metadata.version(item.name), prereleases=True):
                unmet.append(f"{item.name} is {version}, not {item.specifier}")
        except metadata.PackageNotFoundError:
            unmet.append(f"{item.name} is missing")
    return unmet


def _loads(module: str, fix: str, fix_if_absent: str = "") -> Finding:
    if failure := failure_of(f"import {module}"):
        return Finding("FAULT", module, failure, fix_if_absent if fix_if_absent and "No module" in failure else fix)
    return Finding("ok", module, "loads")
