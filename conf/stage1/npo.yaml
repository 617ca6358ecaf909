defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.npo.Npo
lr: ${first_set:${method.lr},3e-4}
retain_weight: ${first_set:${method.retain_weight},20}   # its loss is a sum over tokens, and the KL a mean
beta: ${first_set:${method.beta},0.04}      # at 0.1 the loss is near zero before any answer changes
