defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.simnpo.SimNpo
lr: ${first_set:${method.lr},3e-4}
beta: ${first_set:${method.beta},1.0}
gamma: 0.0              # a margin
