# @package _global_
# RWKU's membership and utility tests, on the checkpoints of rwku_cpu.
defaults:
  - rwku_cpu
  - _self_

name: rwku_utility_cpu
methods: [npo]
suite:
  tests: [mia, mmlu, bbh, truthfulqa, triviaqa, fluency]
  sample: 64
