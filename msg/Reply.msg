# The answer to one Question. It is ignored unless both ids are those of the open question.

unique_identifier_msgs/UUID goal_id
uint32 question_id
string text
# In place of the text, when its frame_id is set: a point on the object that is meant.
geometry_msgs/PointStamped point
