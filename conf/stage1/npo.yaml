defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.npo.Npo
beta: ${first_set:${method.beta},0.1}
