# @package _global_
# Two people of RWKU on two cores.
defaults:
  - override /data: rwku

name: rwku_cpu
evaluation:
  sample: {neighbor: null}    # the base answers one in eight, so a sample of 40 says little
  unseen_methods: [npo]
  unseen_splits: [forget]
robustness:
  tests: [incidental]
  stages: [stage1, stage2]
