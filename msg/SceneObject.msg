# One object: in a result, in feedback and in the map.

int64 NO_SUPPORT=-1
int64 NO_WHOLE=-1

int64 id
string label
# That it is the object meant; in the map and among referents, that its label is right.
float32 probability
# The centre of a box turned about the vertical. Its z is up, and its x is the longer horizontal side.
geometry_msgs/PoseStamped pose
geometry_msgs/Vector3 size
# The stamp of the newest observation of it. Zero when it came from a file.
builtin_interfaces/Time last_seen
# The object that it stands on.
int64 support_id -1
# The object that it is a part of.
int64 part_of -1
# That users have given to this very object, such as "anna's mug".
string[] names
