"""Rosbags, read with no ROS."""
