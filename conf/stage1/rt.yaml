defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.rt.RefusalTuning
steps: ${first_set:${method.steps},16}
lr: ${first_set:${method.lr},3e-4}
forget_batch: 5
retain_batch: 4
retain_weight: ${first_set:${method.retain_weight},1.5}
