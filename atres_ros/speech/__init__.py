"""Listening and speaking, with no ROS."""
