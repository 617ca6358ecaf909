defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.dpo.Dpo
forget_batch: 3
beta: ${first_set:${method.beta},0.01}      # at 0.1 the loss is near zero from the third step
