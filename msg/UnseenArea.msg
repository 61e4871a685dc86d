# A place where an object that was not found may still be.

# region: unknown space. floor: only the floor is unseen. surface: part of an object's top.
# inside: a closed container. place: a named place that has hardly been seen.
string kind
# In words, such as "the top of the desk".
string name
# Of the object whose top or inside it is.
int64 NO_OBJECT=-1
int64 object_id -1
# What to point the camera at.
geometry_msgs/PointStamped center
float64 area_m2
# The middles of its cells, in the frame of center.
geometry_msgs/Point[] cells
# Poses of the base on free floor, facing it. Best first. Empty if no floor that the robot can get to has a view.
geometry_msgs/PoseStamped[] poses
