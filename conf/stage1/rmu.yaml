defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.rmu.Rmu
steps: ${first_set:${method.steps},80}      # in fewer it cannot tell the targets from anyone else
lr: ${first_set:${method.lr},1e-3}
layer: 7                # counted from 0. Its states are steered, and it is trained with the two before it
coefficient: 20.0       # the length of the vector that they are pushed towards. Those of granite are about 14 long
alpha: 10.0             # weight of holding them on retained passages
retain_batch: 4
twins: 0
held_calls: 0
