# What a method starts from. The values suit a 350M model and a few steps.
# `first_set` takes the key that all methods share, such as method.lr, unless that is null.
steps: ${first_set:${method.steps},16}
lr: ${first_set:${method.lr},3e-4}
lora_rank: ${first_set:${method.lora_rank},16}
lora_alpha: 32
ramp_steps: 1
max_grad_norm: 1.0
forget_batch: 5
retain_batch: 4
max_tokens: 96          # of a passage
retain_loss: ${first_set:${method.retain_loss},nll}
retain_weight: ${first_set:${method.retain_weight},1.0}
