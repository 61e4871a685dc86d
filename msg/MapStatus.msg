# The state of the live map. Published after each message that is compared with it, and each service that changes it.

# The map's frame, and the stamp of that message.
std_msgs/Header header
# Whole things and their parts.
uint32 objects
# Keyframes and other data that objects were sought in, since the node was configured.
uint32 looks
# Keyframes that wait for the models. The map may lack what they show.
uint32 backlog
bool paused

# True while the sensor's pose does not fit the map. The map is then left as it is, and goals wait or fail.
bool pose_jumped
# Jumps since the node was configured.
uint32 jumps
# How far the newest jump moved and turned the sensor. NaN when that could not be measured, or there has been none.
float32 jump_distance_m
float32 jump_angle_rad
