# 3D-ATRES sized for real scans on a CPU. paper.yaml explains every setting.
#   atres train small.yaml --out model --data SCANS [--data SENTENCES ...]
version: 1
model: 3d-atres

data:
  generate: 200

network:
  point_m: 0.06
  voxel_m: 0.14
  widths: [16, 32, 48, 64]
  blocks: 1
  width: 96
  layers: 1
  tokens: 8
  language_model: EleutherAI/pythia-14m
  lora_rank: 16
  prompt: triples

loss:
  mask: 3
  nasa: 0.03
  nasa_points: 512
  text: 0.01
  reference: 0.5
  contrastive: 0.5

optimizer:
  learning_rate: 0.0015
  steps: 1000
  batch_size: 1
  sentences: 24

run:
  save_every: 100
  validate_every: 500
