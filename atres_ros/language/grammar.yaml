# Every word and phrase that is not a thing's name: under its kind, then under what it means.
# The longest phrase wins. Quote yes, no, on and off: YAML reads them as booleans.

relation:
  near: [near, nearby, next to, next, beside, besides, by, close to, close by, close, adjacent, alongside, along, around,
    toward, towards, neighboring, among, surrounding, near by, to the side of, by the side of, on the side of,
    same side as, same wall as, same side of the room as, same wall with, parallel, perpendicular, diagonal, past,
    outside]
  at: [at, pushed into, pushed in, tucked into, pulled up to, pulled out from]
  against: [against, touching, touches, attached to, connected to, affixed to, adjoining, leaning on, leaning against]
  closest: [closest, nearest, closer, nearer, most near, most close]
  farthest: [farthest, furthest, farther, further, farthermost, most distant, most far, farthest away, furthest away,
    farther away, further away]
  far: [far from, far away, away from, distant from, not near, not close]
  "on": ["on", onto, upon, atop, on top of, ontop, on the top of, top of, covering]
  supporting: [supporting, supports, holding, holds, holding up]
  above: [above, over, higher than, overhead]
  under: [under, underneath, beneath, below, lower than]
  in: [in, inside, within, into, in side]
  between: [between, in between, inbetween, flanked by]
  front: [in front, infront, in the front of, ahead of]
  behind: [behind, in back of, beyond]
  opposite: [opposite, across, opposing, other side of, opposite side of, opposite end of, other end of,
    opposite side of the room, other side of the room, across the room, opposite wall]
  has: [with, has, have, having, contains, containing, surrounded by, includes, where]

# Where a thing is among its like, or in the room. Followed by "of", most become relations.
place:
  left: [left, lefthand, left hand]
  right: [right, righthand, right hand]
  leftmost: [leftmost, left most, far left, farthest left, furthest left, most left, all the way to the left,
    all the way on the left, furthest to the left, farthest to the left, furthest on the left, farthest on the left]
  rightmost: [rightmost, right most, far right, farthest right, furthest right, most right, all the way to the right,
    all the way on the right, furthest to the right, farthest to the right, furthest on the right,
    farthest on the right]
  middle: [middle, center, centre, central, centered, mid, middlemost]
  corner: [corner, corners]
  top: [top, upper, higher, highest, topmost, uppermost, high, high up, top most, raised]
  bottom: [bottom, lower, lowest, bottommost, low, ground level, floor level]
  front: [front, frontmost, foreground]
  back: [back, rear, far, background]
  end: [end, edge, last, outer, outermost]
  head: [head]
  foot: [foot]
  ahead: [ahead, ahead of you, ahead of me, ahead of us, in front of you, in front of me, in front of us, before you,
    infront of you, to your front]
  astern: [behind you, behind me, behind us, in back of you, to your rear]
  alone: [alone, by itself, lone, on its own, isolated, solo, separate, solitary, by themselves, lonely]

color:
  red: [red, reddish, maroon, burgundy, crimson]
  orange: [orange, peach]
  yellow: [yellow, yellowish, gold, golden]
  green: [green, greenish, olive, lime]
  teal: [teal, turquoise, aqua, cyan]
  blue: [blue, bluish, navy]
  purple: [purple, violet, lavender]
  pink: [pink, magenta]
  brown: [brown, brownish]
  tan: [tan, beige, cream, ivory, light brown, khaki]
  white: [white, whitish, off white]
  gray: [gray, grey, greyish, grayish, silver]
  black: [black]
  dark: [dark, darker, darkest]
  light: [lighter, lightest, bright, brighter, brightest, pale, light colored, light coloured, light color]
  colorful: [colorful, colourful, multicolored, rainbow, multi colored]
size:
  large: [large, larger, largest, big, bigger, biggest, huge, giant, double]
  small: [small, smaller, smallest, little, tiny, mini, compact]
  tall: [tall, taller, tallest]
  short: [short, shorter, shortest]
  long: [long, longer, longest]
  wide: [wide, wider, widest, broad]
  narrow: [narrow, narrower, narrowest, thin, thinner, thinnest, skinny, skinnier, slim, slender]
shape:
  round: [round, circular, circle, cylindrical, cylinder, rounded]
  square: [square, cube]
  rectangular: [rectangular, rectangle, oblong, oval, ovular]
  flat: [flat, horizontal, horizontally]
  upright: [upright, vertical, vertically]
  l-shaped: [l shaped, l shape]
material:
  wood: [wood, wooden, oak, wicker]
  metal: [metal, metallic, steel, stainless, stainless steel, chrome]
  plastic: [plastic]
  leather: [leather]
  glass: [glass]
  fabric: [fabric, upholstered, padded, cushioned]
state:
  open: [open, opened, ajar]
  closed: [closed, shut]
  empty: [empty, bare, uncluttered, nothing on it, nothing on top, nothing in it]
  full: [full, cluttered, messy, filled]

ordinal:
  1: [first, 1st]
  2: [second, 2nd]
  3: [third, 3rd]
  4: [fourth, 4th]
  5: [fifth, 5th]
  6: [sixth, 6th]
number:
  2: [two, "2"]
  3: [three, "3"]
  4: [four, "4"]
  5: [five, "5"]
  6: [six, "6"]
  7: [seven, "7"]
  8: [eight, "8"]
  9: [nine, "9"]
  10: [ten, "10"]
  11: [eleven]
  12: [twelve]

determiner:
  the: [the, my, our, their, his, her]
  a: [a, an, some, several, many, multiple, few]
  any: [any, any of, any one of, whichever]
  this: [this, these, correct, target, highlighted, chosen, desired]
  other: [other, another, others, identical, similar, matching]
  all: [all, both, every, each, all of]
  its: [its]
  group: [pair of, set of, stack of, pile of, bunch of, section of, sets of]
  several: [group of, row of, line of, cluster of, couple of, grouping of, rows of, lot of, lots of]
pronoun:
  it: [it, they, them, itself, those]
  one: [one, ones, "1", object, item, thing, things, something, anything, option, somewhere]
  room: [room, kitchen area, area, scene, space, group, row]
  me: [me, us, robot]
# One object that is a portion of what follows "of", or of the name before it: "a slice of bread", "an apple slice".
portion:
  portion: [piece, pieces, slice, slices, loaf, chunk, wedge, bit, sheet]

view:
  facing: [facing, face, faces, looking at, look at, looking towards, looking toward, staring at, viewing, staring, looking into,
    looking out, looking in, look towards, standing in front of, stand in front of, facing towards, pointing at,
    standing at the foot of, from the foot of, stand at the foot of, turned towards, turned toward]
  from: [standing at, stand at, standing in, stand in, standing by, standing near, back to, back is to,
    with your back to, with your back up to, with your back against, with your back towards, with back to, back against,
    back towards, back facing, facing away from, sitting at, sitting on, sitting in,
    lying on, lying in, laying on, laying in, sit on, sit at, sit in]
  # These are always about the speaker, even after a name.
  seen: [seen from, as seen from, viewed from, as viewed from, looking from]
  entering: [enter, entering, walk in, walk into, walking in, walking into, come in, coming in, walk through, walked in]
verb:
  select: [choose, chose, select, find, pick, locate, click, click on, want, need, looking for, look for, show,
    identify, where is, where are, where 's, mark, highlight, segment, point to, point at, search for, looking to find,
    "'d like", would like, "'d love", would love, can i have, could i have, may i have, let me have, could use, wanna,
    ask for, trouble you for, may i please have, can i please have, could i please have, tell me where, know where, have you seen,
    "'ll have", will have, let 's have, show me where, show us where, tell us where, find out where, see where]
  handle: [pick up, pickup, grab, get, grasp, lift, clean, wipe, inspect, touch, turn on,
    turn off, switch on, switch off, remove, hold, check, water, fill, get rid of, plug in, get hold of, take hold of, take a look at,
    have a look at, take a photo of, take a picture of, take a photograph of]
  go: [go to, move to, drive to, navigate to, walk to, approach, head to, get to, make your way, find your way, make off to, keep going,
    keep moving, wait by, wait at, wait near, wait next to, wait beside, stay by, stay near]
  carry: [bring, take, fetch, carry, give, hand, pass, deliver, gimme, pull, return, retrieve]
  put: [put, place, move, set, drop, throw, throw away, hang, lay, leave, pour, push, drag, slide, shove, shift, store,
    stow, tuck, transfer, relocate, toss, dump, park, insert, load]

# What a verb does to its clause, where that is more than acting on its object. Any other verb of WordNet's is read too.
verbs:
  # The object is to be left as it is.
  refraining: [keep, leave, spare, save, avoid, ignore, skip, forget, disregard, omit, exclude, stay, refrain, stop, quit,
    cease, cancel, abort, beware, mind, watch, let, retain, preserve, steer, resist, dodge, bypass, shun, abandon,
    neglect, overlook, scratch, scrap, nix, reject, refuse, decline, abstain, desist, halt, prevent, forbid, withhold,
    evade, forgo, postpone, delay, wait, pretend, imagine, suppose, lay off, hold off, back, protect, ban]
  # Forbidding one of these says how to handle an object, and not that it must be left.
  mishaps: [drop, spill, break, damage, shake, scratch, tip, crush, squeeze, lose, bump]
  going: [go, come, walk, drive, head, move, proceed, travel, navigate, continue, enter, return, run, roll, turn, step,
    hurry, advance, progress, maneuver, climb, visit, get]
  # With an object, these put it somewhere: "stand the mug on the desk". With none they do not: "sit on the sofa".
  placing: [stand, sit, rest, stack, pile, lean, prop, perch, position, mount, install, hide, balance, stick, pop]
  # These do not change their object, so any adjective describes it.
  taking: [bring, take, fetch, carry, give, hand, pass, deliver, gimme, retrieve, return, get, grab, grasp, pick,
    pickup, hold, remove, inspect, check, touch]
  # An adjective after their object is its outcome: "paint the chair black". So is one of `results`, after any verb.
  changing: [make, turn, paint, repaint, dye, stain, tint, spray, color, colour]
  results: [clean, dry, open, shut, closed, flat, upright, tight, full, empty]
  # The phrase after their object does not describe it: "with water", "with the white mug", "at the door".
  filling: [fill, refill, top]
  pairing: [cover, replace, swap, exchange, compare, line, align, hit, mix, combine, pair]
  aiming: [turn, point, aim, face, rotate, swivel, angle, orient, tilt]
  # Words between a verb of going and its goal.
  ways: [to, towards, toward, into, through, in, inside, over, up, down, forward, forwards, straight, back, "on", onto,
    out, near, next to, close to, by, beside, at, around, past, across, along, upstairs, downstairs, in front, of]
  particles: [up, down, "off", out, away, back, over, "on", in, around, aside]
  # After "a", these states of a thing that is put somewhere are steps to take first: "put a washed apple in the bowl".
  preparations: {washed: wash, rinsed: rinse, cleaned: clean, clean: clean, wet: rinse, heated: heat, hot: heat,
    warm: heat, warmed: heat, cooked: cook, microwaved: heat, chilled: chill, cooled: chill, cold: chill, cool: chill,
    refrigerated: chill, sliced: slice, cut: slice}

word:
  be: [is, are, was, be, "'s", "'re", appears to be, can be found, would be, will be, should be]
  that: [that, which, who, whose, thats]
  and: [and, but, also, or, plus]
  then: [then, so, after that, afterwards, afterward, finally, lastly, once there, when you get there,
    once you are there, once you 're there, when you 're done, when you are done, once you 're done, once you are done]
  not: [not, "no", "n't", non, never, nor, neither, except, except for, excluding, other than, apart from, aside from,
    rather than, instead of, save for, minus, with the exception of, under no circumstances]
  because: [because, since, so that, so i, so we, cause, in order to, so as to, as i, as we]
  without: [without]
  of: [of]
  to: [to]
  from: [from, "off"]
  than: [than]
  you: [you, your, yourself, when, if, while, as, i, we, with your]
  there: [there]
  comma: [",", "(", ")", "[", "]", ":", "\u2014"]
  stop: [".", ";", "!", "?"]
  side: [side, sides, hand side, part, half, portion, most]

# Said, but with no bearing on which object is meant. Any word that is in no list and is not read leads to a question.
filler: [located, placed, positioned, situated, sitting, sits, sit, sat, sets,
  standing, stands, hanging, hangs, hung, mounted, resting, rests, lying, lies, laying, lays, leaning, pushed, tucked,
  pulled, kept, found, seen, see, look, looks, looking, appears, seems, directly, just, very, slightly, almost, only,
  immediately, straight, exactly, somewhat, really, quite, about, up, down, out, away, here, now, do, does, am,
  were, will, would, should, could, may, must, shall, been, being, color, colour, colored, coloured, in color, in colour,
  shape, shaped, in shape, in size, size, sized, made, made of, made from, like, more, same, single, such, for,
  goes, going, go, leads, leading, runs, all the way, way, kind of, type of, sort of, nice, entire, whole, too, well,
  either, head on, straight on, through, forward, a bit, a little bit, um, uh, er, oh, ah, hm, hmm, upwards, "'m", "'ll", "'ve", "'d", mean,
  meant, think, actually, turn, ca, wo, built, installed, embedded, view, position, direction, unit, surface, again,
  overall, altogether, present, wearing, dressed, distance, prism, immediate, exact, much]

# Said out of politeness, or about how soon.
courtesy: [please, pls, plz, kindly, can u, can you, could you, would you, will you, wo n't you, ca n't you,
  could n't you, why do n't you, why not, would you mind, do you mind, if you could, if you can, if you would,
  if you will, if you please, if possible, if at all possible, if you do n't mind, if you would n't mind,
  if it 's not too much trouble, if it is not too much trouble, if it is n't too much trouble, if that 's ok,
  if that 's okay, if that 's alright, if that 's all right, if you 're able, if you are able, if you 're not busy,
  if you 're not too busy, if you are not busy, if you are not too busy, if you 're free, if you are free, when you can,
  whenever you can, when you 're ready, when you are ready, whenever you 're ready, whenever you are ready,
  when you 're free, when you are free, when possible, when convenient, as soon as you can, as soon as possible, asap,
  as fast as you can, as quickly as you can, as quickly as possible, at your convenience, at your earliest convenience,
  while you 're at it, while you are at it, while you 're up, on your way, right away, right now, at once, real quick,
  quick, straight away, by any chance, by the way, any chance, is there any chance, maybe, perhaps, for me, for us,
  be so kind as to, be so kind, be kind enough to, be so good as to, be a dear and, be a pal and, be able to, are you able to,
  do me a favor, do you think, is it possible to, is it possible for you to, would it be possible to,
  would it be possible for you to, i was wondering, i wonder, i was hoping, i hope, go ahead and, go ahead, try to,
  try and, help me, help me to, make sure to, make sure you, be sure to, remember to, do n't forget to,
  do not forget to, feel free to, it 's time to, it is time to, time to, let 's, how about, your job is to,
  your task is to, your next task is to, what i want is, what i need is, all i need is, all i want is,
  it would be great, it would be nice, it would be helpful, it 'd be great, that would be great, that 'd be great,
  it would help, i 'd appreciate it, i would appreciate it, i 'd really appreciate it, i would really appreciate it,
  i 'd be grateful, i would be grateful, i 'd love it, i would love it, i appreciate it, much appreciated, thanks,
  thank you, thanks a lot, thanks so much, thank you so much, thank you very much, many thanks, thanks in advance, thx,
  cheers, hey, hello, hi, hi there, hey there, hello there, yo, good morning, good afternoon, good evening, excuse me,
  pardon me, sorry, sorry to bother you, sorry to trouble you, ok, okay, alright, "yes", yeah, buddy, mate, my friend,
  before i forget, while you 're there, while you are there, would it be too much to, what i 'd like is, you know what,
  dear, listen, no rush, no hurry, take your time, be careful, with care, one more thing]
