# A named part of the map, such as a room.

string name
# Its corners in order, at the height of the floor.
geometry_msgs/Point[] polygon
# From the walls and the furniture. There are such places only while users have named none.
bool inferred
