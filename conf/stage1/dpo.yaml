defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.dpo.Dpo
lr: ${first_set:${method.lr},3e-4}
forget_batch: 3
retain_weight: ${first_set:${method.retain_weight},0.3}
beta: ${first_set:${method.beta},0.01}      # at 0.1 the loss is near zero from the third step
