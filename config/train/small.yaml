# 3D-ATRES sized for real scans on a CPU. paper.yaml explains every setting.
#   atres train small.yaml --out model --data SCANS [--data SENTENCES ...]
version: 1
model: 3d-atres

data:
  generate: 100
  generate_in_lists: 8

network:
  embedder: google/siglip2-base-patch16-224
  point_m: 0.06
  voxel_m: 0.12
  widths: [24, 32, 48, 64]
  blocks: 1
  width: 32
  layers: 1
  tokens: 4
  language_model: EleutherAI/pythia-14m
  lora_rank: 8
  prompt: both

loss:
  mask: 3
  aap_every: 50
  nasa: 0.1
  nasa_points: 512
  text: 0.01
  reference: 0.5
  contrastive: 0.1
  objectness: 0.1

pretraining:
  steps: 200

relations:
  steps: 1000
  rooms: 300

optimizer:
  trains: [pooling, language, decoder]
  learning_rate: 0.005
  steps: 100
  batch_size: 1
  sentences: 8

run:
  save_every: 500
  validate_every: 1000
