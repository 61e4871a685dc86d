# Names of things, in the singular. A name that is not here still works: it is matched by its words.

# A name, and other names for the same thing.
synonyms:
  armchair: [arm chair, sofa chair, lounge chair, easy chair, single sofa, one seater, single seater]
  backpack: [back pack, bookbag, book bag, rucksack, knapsack]
  bathtub: [tub, bath tub, bath]
  bathroom stall: [stall, toilet stall]
  bathroom vanity: [vanity]
  beanbag chair: [bean bag, beanbag, bean bag chair]
  bicycle: [bike]
  blackboard: [black board, chalkboard, chalk board]
  blanket: [comforter, duvet, quilt, bedspread, bed sheet]
  blinds: [window blind, window shade, shutter]
  bookshelf: [bookcase, book shelf, book case, book rack]
  bulletin board: [corkboard, cork board, notice board, pin board]
  cabinet: [cupboard, cup board, cabinetry, hutch]
  cart: [trolley]
  cloth: [rag, washcloth]
  clothes: [clothing, garment]
  coffee maker: [coffee machine, coffeemaker, espresso machine]
  coffee table: [center table, centre table]
  column: [pillar]
  computer tower: [pc, cpu, pc tower, computer case, tower]
  copier: [copy machine, photocopier, xerox machine]
  couch: [sofa, loveseat, love seat, settee, sectional, seater]
  counter: [countertop, counter top, counter space, worktop]
  cup: [mug, teacup, coffee mug, coffee cup, tea cup]
  curtain: [drape]
  desk: [study table, computer table, workstation]
  doorframe: [door frame]
  dresser: [chest of drawers, bureau, drawer unit]
  end table: [side table]
  file cabinet: [filing cabinet]
  fire extinguisher: [extinguisher]
  iron: [iron box]
  ironing board: [ironing table, ironing stand, iron table]
  jacket: [coat]
  kettle: [coffee kettle, tea kettle, teapot]
  key chain: [key, keychain, key ring]
  lamp: [lampshade, lamp shade]
  laptop: [laptop computer]
  laundry hamper: [hamper, laundry basket]
  microwave: [microwave oven, micro oven, micro wave]
  mini fridge: [mini refrigerator]
  mobile phone: [cell phone, cellphone, smartphone]
  monitor: [computer screen, computer monitor, display]
  motorcycle: [motorbike, motor bike]
  nightstand: [night stand, bedside table, night table]
  office chair: [desk chair, swivel chair, rolling chair, computer chair]
  ottoman: [footstool, foot stool, footrest, foot rest, pouf]
  paper towel dispenser: [tissue dispenser, paper dispenser, towel dispenser, tissue paper dispenser]
  person: [man, woman, guy, lady, human, student]
  picture: [painting, photo, photograph, artwork, art, photo frame, picture frame, portrait, wall art]
  pillow: [cushion]
  plant: [potted plant, houseplant, flower, flower pot, flowerpot, plant pot, tree, planter]
  power outlet: [outlet, socket]
  radiator: [heater]
  rail: [railing, handrail, hand rail, grab bar, handicap bar]
  recycling bin: [recycle bin, recycling can, recycle can, recycling]
  refrigerator: [fridge, freezer]
  remote control: [remote, remote controller]
  rug: [carpet]
  shelf: [shelving, shelving unit, shelve]
  shoes: [sneaker, boot, footwear]
  sink: [basin, wash basin, washbasin]
  soap: [soap bar]
  soap dispenser: [hand wash, handwash, hand wash dispenser, handwash dispenser]
  stairs: [staircase, stairway, stairwell]
  stool: [barstool]
  storage bin: [storage tote]
  stove: [stovetop, stove top, cooktop, cooker, range, burner]
  suitcase: [luggage, suit case]
  telephone: [phone, landline]
  tissue box: [kleenex, tissue paper box]
  toilet: [commode, toilet seat, toilet bowl, potty]
  toilet paper: [tissue roll, toilet roll, toilet paper roll, tissue paper roll, tissue roller, tp]
  trash can: [trashcan, trash bin, garbage can, garbage bin, dustbin, dust bin, wastebasket, waste basket, waste bin,
    rubbish bin, trash basket, trash, garbage, receptacle, wastepaper basket]
  tv: [television, t v]
  vacuum cleaner: [vacuum, hoover]
  wardrobe: [armoire, wardrobe closet, wardrobe cabinet]
  washing machine: [washer]
  whiteboard: [white board, dry erase board, marker board, writing board]
  windowsill: [window sill, sill]

# A general name, and its kinds. Kinds that end in the general name ("office chair") need no entry.
kinds:
  appliance: [refrigerator, stove, oven, microwave, dishwasher, washing machine, toaster, coffee maker]
  bag: [backpack, purse, suitcase]
  bench: [workbench]
  bin: [trash can, recycling bin]
  board: [whiteboard, blackboard]
  can: [trash can, recycling bin]
  chair: [armchair, recliner]
  clothes: [jacket, shirt, sweater, shorts, bathrobe]
  computer: [computer tower, laptop, monitor]
  container: [box, storage bin, basket, bucket, crate, jar]
  doorway: [door, doorframe]
  furniture: [chair, armchair, office chair, couch, table, desk, bed, cabinet, dresser, shelf, bookshelf]
  light: [lamp]
  machine: [copier, printer]
  refrigerator: [mini fridge]
  screen: [monitor, tv]
  seat: [chair, armchair, office chair, couch, stool, bench, ottoman]
  shelf: [bookshelf]
  table: [nightstand]
  telephone: [mobile phone]

# A name, and the labels that lists and detectors give to such a thing. They serve when no object has the name itself.
labelled_as:
  glass: [cup]
  drinking glass: [cup]
  island: [counter]
  kitchen island: [counter]
  nightstand: [end table, side table]
  soap dispenser: [soap bottle]
  light bulb: [light]
  mantel: [fireplace]
  mantle: [fireplace]

# Things that are opened by a door of their own, which no list holds: "the microwave door" is the microwave.
with_a_door: [refrigerator, microwave, oven, dishwasher, washing machine, dryer, cabinet, safe]

# Things that show a picture or a text, as in "the picture of a boat".
depicting: [picture, poster, statue, figurine, sculpture, sign]
patterns: [striped, stripy, floral, flowered, flowery, patterned, checkered, plaid, spotted, dotted, decorative,
  ornamental, framed]

# Things that people, and detectors, take for one another.
alike:
  - [table, desk, counter, workbench]
  - [counter, island]
  - [end table, nightstand, coffee table]
  - [nightstand, dresser, cabinet, file cabinet, drawer, tv stand, chest]
  - [cabinet, wardrobe, closet]
  - [cabinet, shelf, bookshelf, rack, stand, organizer]
  - [cabinet, counter, bathroom vanity]
  - [sink, bathroom vanity, faucet]
  - [couch, armchair, chair, bench, futon, recliner]
  - [chair, stool, ottoman, bench, seat]
  - [ottoman, coffee table]
  - [trash can, recycling bin, bin, bucket, basket, laundry hamper, container]
  - [box, storage bin, crate, container, case, carton, package, cardboard]
  - [backpack, bag, suitcase, purse]
  - [bottle, can, jar]
  - [door, doorframe, doorway, entrance, exit, bathroom stall]
  - [window, blinds, curtain, windowsill]
  - [picture, poster, sign, decoration, frame, calendar, map, mirror]
  - [whiteboard, blackboard, bulletin board, board]
  - [monitor, tv, laptop]
  - [printer, copier, scanner]
  - [stove, oven]
  - [oven, microwave, toaster]
  - [toilet, urinal]
  - [toilet paper, paper towel roll, paper towel, tissue, roll, paper roll]
  - [paper towel dispenser, soap dispenser, hand dryer, paper towel]
  - [towel, cloth, clothes, blanket, jacket]
  - [bed, mattress, blanket]
  - [plant, vase, pot]
  - [cup, glass]
  - [rug, mat]
  - [book, binder, notebook, magazine, folder, paper, envelope]
  - [shower, bathtub, shower wall]
  - [rail, bar, rod, pipe]
  - [washing machine, dryer]
  - [lamp, light]
  - [piano, keyboard]
  - [shoes, slipper, flip flop]

# What "something to ..." asks for.
uses:
  sit: seat
  sleep: bed
  lie: bed
  drink from: cup
  drink out of: cup
  drink: beverage
  read: book
  write with: pen
  write: desk
  work: desk
  eat at: table
  eat on: table
  eat with: cutlery
  eat: food
  watch: tv
  type: keyboard
  print: printer
  cook: stove
  heat: microwave
  wash: sink
  dry: towel
  throw: trash can
  wear: clothes
  carry: bag
  store: cabinet
  call: telephone
  cut: scissors
  sweep: broom
  light: lamp
  tell the time: clock
  keep food cold: refrigerator

# Rooms, and the furniture that shows one. A room's name may also be part of a thing's: "kitchen table".
rooms:
  kitchen: [stove, oven, refrigerator, dishwasher, microwave, counter, kitchen cabinet, toaster]
  bathroom: &bathroom [toilet, bathtub, shower, bathroom vanity, urinal, shower curtain]
  restroom: *bathroom
  washroom: *bathroom
  bedroom: [bed, nightstand, dresser, wardrobe]
  living room: &living [couch, coffee table, tv, fireplace]
  family room: *living
  sitting room: *living
  lounge: *living
  office: &office [desk, office chair, monitor, file cabinet, printer]
  study: *office
  dining room: [dining table]
  laundry room: [washing machine, dryer]
  garage: [car, motorcycle, workbench]
  classroom: [blackboard, whiteboard]
  hallway: &hallway []
  hall: *hallway
  corridor: *hallway
  basement: []
  attic: []

# Parts that name their whole, in "the thing with ...".
parts:
  drawer: [dresser, cabinet, desk, nightstand]
  armrest: [armchair, office chair, couch]
  backrest: [chair]
  headboard: [bed]
  faucet: [sink, bathtub]
  screen: [monitor, tv, laptop]
  key: [keyboard, piano]
  wheel: [office chair, cart, bicycle, motorcycle, suitcase]
  lampshade: [lamp]
  leaf: [plant]
  burner: [stove]
  doorknob: [door]

# Parts that something can be on or in. After a landmark's name they stand for the landmark: "on the toilet lid".
surfaces: [top, lid, tank, cistern, cushion, seat, edge, rim]

# Plurals that name one object.
collective: [keys, blinds, books, cabinets, clothes, curtains, doors, drawers, headphones, papers, scissors, shelves, shoes,
  slippers, stairs, steps]

irregular: {shelves: shelf, bookshelves: bookshelf, knives: knife, leaves: leaf, mice: mouse, people: person, men: man,
  women: woman, feet: foot, tvs: tv}

# More things, known so that their misspellings are.
others: [wall, floor, ceiling, ball, bottle, bowl, camera, cone, clock, cubicle, dishwasher, divider, dispenser, easel,
  fan, fireplace, globe, guitar, hanger, hat, helmet, island, ladder, ledge, mouse, partition, plate, plunger, podium,
  projector, scale, speaker, switch, thermostat, tray, treadmill, umbrella, vent, cooler, dumbbell, kitchen cabinet,
  shower curtain, light switch, ceiling light, range hood, fire alarm, step stool, power strip, exit sign,
  wet floor sign, clothes dryer, teddy bear, stuffed animal, cutting board, music stand, paper cutter, bunk bed,
  soap, step, arm, leg, lid, handle, paper towel holder]

# Where a list has both labels, these are other things than their plurals.
unlike_their_plurals: [glass, short]
