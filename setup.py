"""For tools that look for this file. pyproject.toml describes the Python package, and colcon builds with CMake."""

from setuptools import setup

setup()
