defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.rt.RefusalTuning
retain_loss: ${first_set:${method.retain_loss},kl}
retain_weight: ${first_set:${method.retain_weight},1.5}
