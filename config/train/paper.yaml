# 3D-ATRES with the settings of its §4.1, for 8 GPUs and all of ScanNet. It has not been run.
# Every setting is listed. Paths are relative to this file: copy it next to your data.
version: 1
model: 3d-atres
seed: 0

data:
  scans: scannet             # ScanNet's scans, saved scenes, object lists, or unlabelled clouds and folders of frames
  perceived: ""              # the same scans, for perception to find their objects in; needs network.embedder
  lists: ""                  # object lists, for the relations stage; needs network.embedder
  sentences:                 # ScanRefer, Multi3DRefer, Nr3D, Sr3D, or what `atres generate` wrote
    - scanrefer/ScanRefer_filtered_train.json
    - multi3drefer/multi3drefer_train.json
  validation:                # their rooms are never trained on
    - scanrefer/ScanRefer_filtered_val.json
    - multi3drefer/multi3drefer_val.json
  skip_missing_scans: false  # true leaves out the rows whose scan is not there
  generate: 0                # the most sentences to generate for each scan
  generate_in_lists: 0       # and for each list
  rooms: 0                   # made-up rooms to add
  held_out: 0.1              # the share of rooms that validate when `validation` is empty; 0 validates on training rooms
  augment: true              # turn, move, scale and relight each room
  corrupt: 0                 # the share of training sentences that get a wrong target, to measure AAP
  cache: ""                  # a folder that keeps the prepared scenes for other trainings
  seed: null                 # of the generated sentences and the split; null takes the seed above

network:
  encoder: 3d-llava          # or unet, which voxel_m, widths and blocks describe
  embedder: ""               # with unet: the image-text model whose space the network works in, as in small.yaml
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
  features: 1                # in pretraining: the cosine to the lifted features
  shape: 0.2                 # in the relations stage: the size and height that go with a name

pretraining:                 # of the U-Net, with optimizer.batch_size; needs network.embedder
  steps: 0
  learning_rate: 0.003

relations:                   # needs network.embedder
  steps: 0
  learning_rate: 0.005
  batch_size: 2              # scenes, in each process
  sentences: 24              # of each scene
  rooms: 0                   # lists to make up when data.lists is empty

optimizer:                   # AdamW, with a cosine schedule after a warm-up
  start_from: ""             # a checkpoint of the same network
  encoder_weights: 3D-LLaVA/checkpoints/pc_pretrained/ost-sa-only-llava-align-scannet200.pth
  trains: [pooling, language, decoder]   # and unet or relations; a pretrained encoder always stays frozen
  learning_rate: 0.0002
  lora_learning_rate: 0.0002 # keep it low: a faster one makes the state at [SEG] the same for every sentence
  weight_decay: 0.01
  steps: 10000               # the paper gives none
  batch_size: 2              # rooms, in each process
  sentences: 1               # of each room
  accumulation: 8

run:
  processes: 8               # on this machine, one for each GPU; a launcher's count replaces it
  workers: 0                 # that prepare the scenes, for each process; 0 chooses
  zero: 1                    # DeepSpeed ZeRO's stage: 0 or 1
  save_every: 200            # steps
  validate_every: 1000
