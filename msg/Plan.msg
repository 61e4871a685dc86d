# Where to stand for an object, and where to put it.

# Poses of the base on free floor, from which it sees the object. Best first.
geometry_msgs/PoseStamped[] approach
# Whether it reaches the object from them. If not, they are only the nearest that it can come.
bool in_reach
# A free spot on, in or next to the destination, for the middle of the object's underside.
geometry_msgs/PointStamped[<=1] spot
# Poses of the base from which it reaches that spot. Best first.
geometry_msgs/PoseStamped[] spot_approach
# Says what there is no room for. Empty when nothing is lacking.
string note
