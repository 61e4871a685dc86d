# One step of a command that has several.

string text
string verb
# Of its object, or of the room that it goes to.
string name
# found, ambiguous or not_found. Only the steps on the goal's own object are asked about.
string status
# Empty unless found.
SceneObject[] objects
string destination_relation
string destination_name
SceneObject[<=1] destination
