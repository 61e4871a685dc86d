# The settings of AmbiRefer3D's §6.1 and B.2. Its rate is meant for far more steps than a CPU takes in minutes.
version: 1
model: dialogue

data:
  rooms: 6755              # as many as its synthetic scenes

network:
  target_choice: highest
  alpha: 0.4
  beta: 0.5

loss:
  sel: 1.0
  cand: 1.0
  stop: 0.2

optimizer:
  learning_rate: 3.0e-6
  schedule: constant
  weight_decay: 1.0e-4
  batch_size: 32
  epochs: 30               # the paper gives neither a number of epochs nor a schedule
