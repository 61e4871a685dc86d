# What operators say around a description. Quote yes and no: YAML reads them as booleans.

# A reply that starts with one of these. The longest wins.
openings:
  "yes": ["yes", yeah, yep, yup, "y", correct, sure, exactly, that's it, that's right, that is right, that's correct,
    that's the one, that is the one, i think so, affirmative, of course, indeed, definitely, absolutely, uh huh,
    all right, alright, you're right, you are right, quite right, right on]
  "no": ["no", nope, nah, "n", wrong, incorrect, negative, not that one, not this one, it is not that one,
    it's not that one, that's not it, that's wrong, i don't think so, not at all]
  other: [the other one, other one, another one, a different one]
  unsure: [i don't know, i do not know, i dont know, don't know, dont know, dunno, idk, no idea, i have no idea, no clue,
    not sure, i'm not sure, i am not sure, im not sure, unsure, i can't, i cannot, i don't see, can't tell, hard to say,
    skip, i don't remember, which, what, where, who, why, how, do you, is there, let me, never mind the]
  neither: [neither one, neither of them, neither of those, none of them, none of those, none of these]
  any: [either one, either of them, any of them, whichever, doesn't matter, it doesn't matter, it does not matter,
    i don't care, you choose]
  all: [all of them, every one of them, i want them all]
  both: [both of them, i want both]
  sole: [there is only one, there's only one, theres only one, there is just one, there's just one, there is only 1,
    there's only 1, there is only a single, only one, just one, i only have one, i have only one, we only have one,
    we have only one, i only see one, i see only one, i can only see one, it is the only, it's the only, the only]
  cancel: [cancel, stop, never mind, nevermind, forget it, forget about it, quit, abort, i want to cancel, i give up]

# Only when nothing follows: "it is on the left" is a description.
whole:
  "yes": [it is, they are, that one, this one, ok, okay]
  "no": [not, not that, not really, it is not, it isn't, it's not, they are not, they aren't]
  other: [the other]
  unsure: [maybe, both, wait]
  neither: [neither, none, nothing, nothing really, it's not next to anything]
  any: [either, any, any one]

hesitations: [um, uh, er, hmm, oh, well, sorry, please, ok, okay, actually, wait, maybe, ",", ".", "!"]
# These take back the last reply, or else a part of the sentence.
corrections: [i meant, i was wrong, i made a mistake, my mistake, correction, scratch that, undo, go back,
  take that back, i changed my mind]
# In the middle of a reply, these take back what came before them.
second_thoughts: [", no ,", ", no wait", ", or rather", i mean, i meant]
# With these, earlier replies that disagree are dropped.
restatements: [actually, instead, i mean, sorry, wait]
# With these, another thing's name is the new target.
requests: [i want, i need, i'd like, find, looking for, show me]
# After these, another thing's name says where the target is: "check the desk".
hints: [look, check, try, see, search, "off"]
# A clause that starts with one of these says what the object is not.
denials: [not, not really, it is not, it isn't, it's not, they are not, they aren't, neither, nor, nowhere, except,
  anything except, instead of, rather than]
around_the_only_one: [here, of them, in the room, in this room, there is, i have, we have]
around_a_number: [the, number, numbers, it, is, "'s", please, candidate, option, i, mean, want, and, ",", ".", "!", ":"]
cardinals: [one, two, three, four, five, six, seven, eight, nine]
ordinals: {first: 1, 1st: 1, former: 1, second: 2, 2nd: 2, third: 3, 3rd: 3, fourth: 4, 4th: 4, fifth: 5, 5th: 5,
  sixth: 6, 6th: 6, latter: -1, last: -1}
