# 3D-ATRES with the settings of its §4.1, for 8 GPUs and all of ScanNet. It has not been run.
# Every setting is listed. Paths are relative to this file: copy it next to your data.
version: 1
model: 3d-atres
seed: 0

data:
  scans: scannet             # ScanNet's scans, saved scenes, object lists, or unlabelled clouds and folders of frames
  sentences:                 # ScanRefer, Multi3DRefer, Nr3D, Sr3D, or what `atres generate` wrote
    - scanrefer/ScanRefer_filtered_train.json
    - multi3drefer/multi3drefer_train.json
  validation:                # their rooms are never trained on
    - scanrefer/ScanRefer_filtered_val.json
    - multi3drefer/multi3drefer_val.json
  skip_missing_scans: false  # true leaves out the rows whose scan is not there
  generate: 0                # the most sentences to generate for each scan
  rooms: 0                   # made-up rooms to add
  held_out: 0.1              # the share of rooms that validate when `validation` is empty; 0 validates on training rooms
  augment: true              # turn, move, scale and relight each room
  corrupt: 0                 # the share of training sentences that get a wrong target, to measure AAP

network:
  point_m: 0.02              # the cloud is thinned to this
  voxel_m: 0.02              # of the U-Net's first level
  widths: [32, 64, 96, 128, 160]
  blocks: 2                  # residual blocks on each level, each way
  width: 256                 # of the superpoints' attention, and of the decoder
  layers: 3
  tokens: 100                # superpoints that the language model sees
  language_model: llava-hf/llava-1.5-7b-hf   # any causal language model with safetensors: a hub name or a folder
  lora_rank: 32
  prompt: both               # what the language model reads: TR² `triples`, the `sentence`, or `both`
  threshold: 0.1             # τ: an object is a candidate from this score

loss:                        # weights; 0 turns a term off, but for mask and reference
  mask: 1                    # each point's cross-entropy
  aap: true                  # weigh it by AAP
  aap_every: 200             # steps between updates of the mixtures
  nasa: 1
  nasa_points: 4096          # drawn from each room
  dice: 1                    # minus the log of the mask's Dice score
  text: 1                    # the language model's, for [SEG]
  objectness: 1              # of the head that picks the visual tokens
  reference: 1               # of the objects' scores
  contrastive: 1             # between sentences and objects

optimizer:                   # AdamW, with a cosine schedule after a warm-up
  start_from: ""             # a checkpoint of the same network
  trains: [unet, pooling, language, decoder]   # the paper freezes a pretrained unet: that needs start_from
  learning_rate: 0.0002
  lora_learning_rate: 0.0002 # keep it low: a faster one makes the state at [SEG] the same for every sentence
  weight_decay: 0.01
  steps: 10000               # the paper gives none
  batch_size: 2              # rooms, in each process
  sentences: 1               # of each room
  accumulation: 8

run:
  processes: 8               # on this machine, one for each GPU
  zero: 1                    # DeepSpeed ZeRO's stage: 0 or 1
  save_every: 200            # steps
  validate_every: 1000
