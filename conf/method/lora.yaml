# Stage 1 with LoRA. Each file in stage1/ is a method, whose settings are under method.<name>.
defaults:
  - /stage1@_here_: _all
  - _self_

# A key that is set here applies to every method, and null leaves each its own value. method.npo.lr beats method.lr.
steps: null
lr: null
lora_rank: null         # 0 trains all weights
beta: null
retain_loss: null       # nll or kl
retain_weight: null
