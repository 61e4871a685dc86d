# A check that training and serving work, on rooms that it makes up. paper.yaml explains every setting.
version: 1
model: 3d-atres

data:
  rooms: 8
  generate: 60

network:
  point_m: 0.12
  voxel_m: 0.24
  widths: [16, 32]
  blocks: 1
  width: 64
  layers: 1
  tokens: 8
  language_model: EleutherAI/pythia-14m
  lora_rank: 8
  prompt: triples

loss:
  mask: 3
  nasa: 0.03
  nasa_points: 256
  text: 0.01
  reference: 0.5
  contrastive: 0.5

optimizer:
  learning_rate: 0.003
  steps: 400
  batch_size: 1
  sentences: 16

run:
  save_every: 100
  validate_every: 200
