version: 1
model: 3d-atres
data: {rooms: 3, generate: 20}
network: {point_m: 0.25, voxel_m: 0.5, widths: [4, 4], blocks: 1, width: 16, layers: 1, tokens: 4,
          language_model: EleutherAI/pythia-14m, lora_rank: 1, prompt: triples}
loss: {mask: 3, nasa: 0.03, nasa_points: 64, text: 0.01, aap_every: 10}
optimizer: {learning_rate: 0.003, steps: 20, batch_size: 1, sentences: 4}
run: {save_every: 100, validate_every: 200}
