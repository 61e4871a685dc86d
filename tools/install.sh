#!/usr/bin/env bash
# Make .venv with the package in it, on the sourced ROS 2 or else on ROS wheels.
set -euo pipefail
cd "$(dirname "$0")/.."

# Print the Debian packages that this machine lacks.
missing_packages() {
    local libraries pair
    libraries=$(PATH=$PATH:/sbin ldconfig -p)
    for pair in libusb-1.0.so.0:libusb-1.0-0 libGL.so.1:libgl1 libEGL.so.1:libegl1 libX11.so.6:libx11-6 \
        libgomp.so.1:libgomp1 libudev.so.1:libudev1 libidn2.so.0:libidn2-0; do
        [[ $libraries == *"${pair%:*} "* ]] || echo "${pair#*:}"
    done
    command -v cmake >/dev/null || echo cmake
    command -v g++ >/dev/null || echo g++
    python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv
    [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] || echo python3-dev
}

# Print those that only a microphone and the viewer's browser test need. Lacking them stops nothing.
optional_packages() {
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *"libportaudio.so.2 "* ]] || echo libportaudio2
    [[ -n $(type -P chromium chromium-browser google-chrome google-chrome-stable chrome) ]] || echo chromium
}

apt_install() {
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

missing=$(missing_packages | xargs)
if [[ -n $missing ]]; then
    if [[ $EUID != 0 ]] || ! command -v apt-get >/dev/null; then
        echo "System packages are missing. On Debian or Ubuntu: sudo apt-get install $missing" >&2
        exit 1
    fi
    # shellcheck disable=SC2086
    apt_install $missing
fi
for package in $(optional_packages); do
    if [[ $EUID != 0 ]] || ! apt_install "$package"; then
        echo "Going on without $package. On Debian: sudo apt-get install $package" >&2
    fi
done

if [[ -n ${ROS_DISTRO:-} ]]; then
    python3 -m venv --system-site-packages .venv
    # Humble's pip would build with the system's old setuptools, and install an empty package named UNKNOWN.
    .venv/bin/pip install --quiet 'pip>=23'
    # The distribution's own packages were built for numpy 1. uv would not see them.
    install=(.venv/bin/pip install --no-compile 'numpy<2')
else
    python3 -m venv .venv
    .venv/bin/pip install --quiet uv  # it installs these 300 wheels minutes sooner than pip
    install=(.venv/bin/uv pip install --python .venv/bin/python --requirement tools/ros-wheels.txt)
fi
touch .venv/COLCON_IGNORE

# A torch that is already there may be a vendor's build for this GPU, so it stays.
if ! .venv/bin/python -c 'import torch' 2>/dev/null; then
    .venv/bin/pip install --no-compile torch==2.13.0
elif ! .venv/bin/python -c 'import sys, torch; sys.exit(torch.__version__ < (2, 6))'; then
    echo "The installed torch is older than 2.6. Install this computer's build of a newer one; see the README." >&2
    exit 1
fi
"${install[@]}" colcon-common-extensions 'setuptools<80' --editable '.[dev,eval,speech,train,viewer]'

if [[ -z ${ROS_DISTRO:-} ]]; then
    # The wheels' CMake files hold their builder's Python and numpy include paths.
    python_include=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    numpy_include=$(.venv/bin/python -c 'import numpy; print(numpy.get_include())')
    find .venv/share -name '*.cmake' -exec sed -i -E \
        -e "s#/opt/python/[^;\"]*/numpy/_?core/include#$numpy_include#g" \
        -e "s#/opt/python/[^;\"/]*/include/python3[.0-9]*#$python_include#g" {} +
fi
