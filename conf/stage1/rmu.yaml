defaults:
  - _shared
  - _self_

_target_: sidedoor.studies.unlearning.methods.rmu.Rmu
lr: ${first_set:${method.lr},1e-3}
layer: 7                # counted from 0. Its states are steered, and it is trained with the two before it
coefficient: 20.0       # the length of the vector that they are pushed towards
alpha: 1.0              # weight of holding them on retained passages
twins: 0
held_calls: 0
