# How one constraint of the sentence bears on one object.

int64 object_id
# class, attribute, place or relation; as in (attribute, color, red) and (relation, near, window).
# A trained network gives one reason, (class, network, NAME), for the whole sentence.
string type
string slot
string value
string text
# How well it holds, from 0 to 1. NaN when the scene cannot tell.
float32 score
# What it added to the object's log odds.
float32 log_odds
int64[] referent_ids
