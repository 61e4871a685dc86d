# Everyday names. They label the objects, and are the rivals that an asked word must beat.
# Any other word can be asked for too. A change here needs `tools/fit_sizes.py` run again.
structure: [wall, floor, ceiling, door, doorframe, window, windowsill, stairs, pillar, rail, pipe, vent, radiator,
  curtain, blinds, light switch, power outlet, ceiling light, fireplace, door handle, rug]
furniture: [chair, office chair, armchair, stool, bench, couch, ottoman, table, desk, coffee table, end table,
  nightstand, counter, cabinet, kitchen cabinet, file cabinet, dresser, wardrobe, drawer, shelf, bookshelf, rack,
  tv stand, bed, cart, ladder, coat rack, workbench, piano]
containers: [box, cardboard box, storage bin, trash can, recycling bin, basket, laundry hamper, bucket, crate, bag,
  backpack, suitcase, tray, toolbox, pallet, barrel, tissue box, cereal box]
office: [monitor, keyboard, mouse, laptop, computer tower, printer, copier, telephone, mobile phone, tv, speaker,
  remote control, headphones, projector, camera, cable, whiteboard, blackboard, bulletin board, book, books, paper,
  envelope, binder, pen, stapler, scissors, clock, calendar, sign, picture, poster, lamp, fan]
kitchen: [refrigerator, stove, oven, microwave, dishwasher, range hood, sink, faucet, coffee maker, kettle, toaster,
  dish rack, cup, bottle, can, jar, bowl, plate, cooking pot, knife, fruit, food, paper towel roll, water cooler]
bathroom: [toilet, toilet paper, bathtub, shower, shower curtain, bathroom vanity, mirror, towel, soap dispenser,
  paper towel dispenser, washing machine]
soft: [pillow, blanket, clothes, jacket, shoes, hat, umbrella, stuffed animal]
other: [person, dog, cat, plant, vase, toy, ball, guitar, dumbbell, bicycle, motorcycle, car, wheel, helmet, engine,
  machine, robot, hand tool, power drill, broom, vacuum cleaner, fire extinguisher, wooden plank]
