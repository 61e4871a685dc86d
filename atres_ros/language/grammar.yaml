# Every word and phrase that is not a thing's name: under its kind, then under what it means.
# The longest phrase wins. Quote yes, no, on and off: YAML reads them as booleans.

relation:
  near: [near, nearby, next to, next, beside, besides, by, close to, close by, close, adjacent, alongside, along, around,
    toward, towards, neighboring, among, surrounding, near by, to the side of, by the side of, on the side of,
    same side as, same wall as, same side of the room as, same wall with, parallel, perpendicular, diagonal, past,
    before, after, outside]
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
  behind: [behind, in back of]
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
  round: [round, circular, circle, cylindrical, rounded]
  square: [square, cube]
  rectangular: [rectangular, rectangle, oblong, oval]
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
  group: [pair of, set of, stack of, pile of, piece of, roll of, bunch of, section of, sets of]
  several: [group of, row of, line of, cluster of, couple of, grouping of, rows of, lot of, lots of]
pronoun:
  it: [it, they, them, itself, those]
  one: [one, ones, "1", object, item, thing, things, something, anything, option, somewhere]
  room: [room, kitchen area, area, scene, space, group, row]
  me: [me, us, robot]
# A word that is a room when it stands alone, and otherwise part of a name.
setting:
  room: [kitchen, bathroom, office, garage, hallway, hall, bedroom, restroom, classroom, living room]

view:
  facing: [facing, face, faces, looking at, look at, looking towards, looking toward, staring at, viewing, looking into,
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
    identify, where is, where are, mark, highlight, segment, point to, point at]
  handle: [pick up, grab, get, grasp, lift, clean, wipe, inspect, touch, turn on,
    turn off, switch on, switch off, remove, hold, check, water, fill]
  go: [go to, move to, drive to, navigate to, walk to, approach]
  carry: [bring, take, fetch, carry, give, hand, pass, deliver, pull, return]
  put: [put, place, move, set, drop, throw, throw away, hang, lay, leave, pour, push, drag, slide, shove, shift, store,
    stow, tuck, transfer, relocate, toss, dump, park]

word:
  be: [is, are, was, be, "'s", "'re", appears to be, can be found, would be, will be, should be]
  that: [that, which, who, whose, thats]
  and: [and, but, also, or, plus]
  then: [then, so]
  not: [not, "no", "n't", isnt, doesnt, non, never, nor, neither, except, except for, excluding, other than,
    apart from, aside from, rather than, instead of, ignore, avoid]
  without: [without]
  of: [of]
  to: [to]
  from: [from, "off"]
  than: [than]
  you: [you, your, yourself, when, if, while, as, i, we, with your]
  there: [there]
  comma: [",", "(", ")", "[", "]", ":"]
  stop: [".", ";", "!", "?"]
  side: [side, sides, hand side, part, half, portion, most]

# Said, but with no bearing on which object is meant.
filler: [please, can u, can you, could you, would you, located, placed, positioned, situated, sitting, sits, sit, sat, sets,
  standing, stands, hanging, hangs, hung, mounted, resting, rests, lying, lies, laying, lays, leaning, pushed, tucked,
  pulled, kept, found, seen, see, look, looks, looking, appears, seems, directly, just, very, slightly, almost, only,
  immediately, straight, exactly, somewhat, really, quite, about, up, down, out, away, here, now, do, does, did, am,
  were, will, would, should, could, may, been, being, color, colour, colored, coloured, in color, in colour, shape,
  shaped, in shape, in size, size, sized, made, made of, made from, like, more, same, single, own, such, what, for,
  used, goes, going, go, leads, leading, runs, all the way, way, kind of, type of, sort of, nice, main, entire, whole,
  plain, solid, soft, modern, medium, comfortable, comfy, too, well, either, head on, straight on, north, south, east,
  west, northern, southern, eastern, western, northeast, northwest, southeast, southwest, through, thanks, thank you,
  hey, hello, hi, ok, okay, "yes", um, uh, "'m", "'ll", "'ve", "'d", mean, meant, think, actually, sorry, turn, he, she,
  how, why, ahead, anyone, ca, wo, built, installed, embedded, stacked, view, position, direction, unit, surface,
  inner, full of]
