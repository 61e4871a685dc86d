"""The checks of `atres doctor` that need no ROS. Those of a live graph are in `nodes/graph_checks/`."""
