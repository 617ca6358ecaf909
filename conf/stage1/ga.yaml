defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.ga.GradientAscent
