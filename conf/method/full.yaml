# Stage 1 on all weights, in float32.
defaults:
  - lora
  - _self_

lora_rank: 0
lr: 1e-5
