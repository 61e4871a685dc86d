"""Sensor data and scenes from files: clouds, meshes, frame folders and rosbags."""
