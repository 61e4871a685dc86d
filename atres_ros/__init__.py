"""Find the object that a sentence describes in a point cloud, and ask when several fit."""

from pkgutil import extend_path

# colcon generates `atres_ros.msg` and `atres_ros.action` in a folder of its own.
__path__ = extend_path(__path__, __name__)
