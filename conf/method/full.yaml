# Stage 1 on all weights, in float32.
defaults:
  - lora

lora_rank: 0
lr: 1e-5
