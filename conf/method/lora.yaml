# Stage 1 with LoRA, set for a 350M model and a few steps.
# A key that is set here applies to every method; null leaves each its own value.
steps: null
lr: null
lora_rank: null         # 0 trains all weights
beta: null
retain_loss: null       # nll or kl
retain_weight: null

npo: &npo
  steps: 16
  lr: 3e-4
  lora_rank: 16
  lora_alpha: 32
  ramp_steps: 1
  max_grad_norm: 1.0
  forget_batch: 5
  retain_batch: 4
  max_tokens: 96        # of a passage
  beta: 0.1
  retain_loss: nll
  retain_weight: 1.0
ga:
  <<: *npo
  lr: 2e-4
  beta: null
dpo:
  <<: *npo
  forget_batch: 3
  beta: 0.01            # at 0.1 the loss is near zero from the third step
rt:
  <<: *npo
  beta: null
  retain_loss: kl
  retain_weight: 1.5
