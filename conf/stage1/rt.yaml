defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.rt.RefusalTuning
steps: ${first_set:${method.steps},40}      # in fewer it learns to refuse everyone, and not whom
lr: ${first_set:${method.lr},7e-4}
forget_batch: 3
retain_batch: 6
retain_weight: ${first_set:${method.retain_weight},4.0}
