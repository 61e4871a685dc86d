# A target, a relation and a referent, as read from the sentence. The last two may be empty.

string target
string[] attributes
string relation
string referent
