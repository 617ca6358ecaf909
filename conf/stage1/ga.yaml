defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.ga.GradientAscent
lr: ${first_set:${method.lr},2e-4}
