"""The ROS 2 nodes and their client. Nothing else in the package imports ROS."""
