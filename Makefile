SHELL := /bin/bash
# The build runs in the venv, and so does everything that uses it. ROS traffic stays on localhost.
IN_VENV := source .venv/bin/activate && export AMENT_PREFIX_PATH=$${AMENT_PREFIX_PATH:-$$VIRTUAL_ENV}
IN_ROS := $(IN_VENV) && source .colcon/install/local_setup.bash && export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
# The install compiles nothing, so without this every process would compile torch again.
unexport PYTHONDONTWRITEBYTECODE
LOWEST_PYTHON ?= python3

.PHONY: setup demo test test-slow test-lowest lint

setup: .venv/installed
	$(IN_VENV) && python -m colcon --log-base .colcon/log build --paths . --build-base .colcon/build \
		--install-base .colcon/install --cmake-args --no-warn-unused-cli -DPython3_EXECUTABLE=$$VIRTUAL_ENV/bin/python

.venv/installed: pyproject.toml tools/install.sh tools/ros-wheels.txt
	tools/install.sh
	touch $@

demo: setup
	$(IN_ROS) && python -m tools.demo output/demo.png

test: setup
	$(IN_ROS) && python -m pytest -n 2 --dist loadgroup -m 'not slow' $(ARGS)

test-slow: setup
	$(IN_ROS) && python -m pytest -m slow $(ARGS)

# The core, with each dependency at the oldest version that pyproject.toml allows. It has no ROS.
test-lowest:
	$(LOWEST_PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	touch .venv-lowest/COLCON_IGNORE
	.venv-lowest/bin/uv pip install --python .venv-lowest --resolution lowest-direct --editable '.[eval,speech,train,viewer]'
	.venv-lowest/bin/uv pip install --python .venv-lowest hypothesis playwright pytest pytest-xdist
	env -u PYTHONPATH .venv-lowest/bin/python -m pytest -n 2 --dist loadgroup -m 'not slow' --ignore test/nodes $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
