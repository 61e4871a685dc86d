# This workflow has not been run: it has only been checked with actionlint.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # Installed first, since PyPI's torch brings several GB of CUDA libraries.
  TORCH: torch --index-url https://download.pytorch.org/whl/cpu
  EXTRAS: dev,eval,speech,train,viewer
  LIBRARIES: libusb-1.0-0 libgl1 libegl1 libgomp1 libportaudio2

jobs:
  robot:
    runs-on: ubuntu-24.04
    container: ros:${{ matrix.distro }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/atres_ros
      - name: Install and build, as the README does on a robot
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          export DEBIAN_FRONTEND=noninteractive
          apt-get update
          xargs apt-get install -y --no-install-recommends python3-venv <<< "$LIBRARIES"
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
          python3 -m venv --system-site-packages ~/atres_venv && source ~/atres_venv/bin/activate
          pip install --upgrade pip
          xargs pip install <<< "$TORCH"
          pip install ./src/atres_ros "numpy<2"
          colcon build --packages-select atres_ros && source install/setup.bash
          atres doctor
      - name: Test
        run: |
          source install/setup.bash && source ~/atres_venv/bin/activate
          pip install "./src/atres_ros[$EXTRAS]" "numpy<2"
          cd src/atres_ros
          python -m pytest -n 2 --dist loadgroup -m 'not slow'

  core:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.10", numpy: "numpy<2"}
          - {python: "3.12", numpy: "numpy>=2"}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install with no ROS
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y --no-install-recommends <<< "$LIBRARIES"
          xargs pip install <<< "$TORCH"
          pip install --editable ".[$EXTRAS]" "${{ matrix.numpy }}"
      - name: Test
        run: python -m pytest -n 2 --dist loadgroup -m 'not slow'

  lowest:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - name: Test at the oldest versions that are allowed
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y --no-install-recommends <<< "$LIBRARIES"
          make test-lowest
