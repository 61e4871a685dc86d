# The open question of any client's goal. An empty text means that none is open.

std_msgs/Header header
unique_identifier_msgs/UUID goal_id
# Counts from 1 within a goal.
uint32 question_id
# What the goal asked for. With an empty text, it is set only if the question closed without a reply.
string sentence
string text
# Best first, as RViz numbers them: the reply "2" picks the second.
SceneObject[] candidates
