"""The checks of `atres doctor` on a live graph. The command runs them as a program, since it may not import ROS."""
