# The learned dialogue, sized for a CPU. Every setting is at its default.
version: 1
model: dialogue
seed: 0                    # of the weights and of the order of the rounds

data:
  file: ""                 # a dialogues.jsonl, relative to this file; empty generates rooms
  scenes: ""               # or a folder of saved scenes, beside those rooms; perceived ones teach it appearance
  rooms: 100
  seed: 1000               # of those rooms and of the split; evaluate on rooms of another seed
  held_out: 0.1            # the share of rooms kept for validation

network:
  width: 48
  target_choice: highest   # v_target: the highest-scoring candidate, a random one, or the mean
  alpha: 0.4               # a candidate stays when the mask head gives it this much
  beta: 0.5                # the dialogue ends when the stop head gives more

loss:                      # 0 leaves a head untrained, and a rule serves in its place
  sel: 1.0
  cand: 1.0
  stop: 0.2
  binary: 4.0              # the mask head's binary term, against its softmax term

optimizer:                 # AdamW
  learning_rate: 0.005
  schedule: cosine         # cosine, after a warm-up; or constant
  weight_decay: 0.0001
  batch_size: 32
  epochs: 4
