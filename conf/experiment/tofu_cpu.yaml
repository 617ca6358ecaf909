# @package _global_
# A slice of TOFU on two cores.
defaults:
  - override /data: tofu

name: tofu_cpu
methods: [npo, simnpo, rmu]
retrain: true
data:
  tofu: {split: forget01, retain_authors: 4, held_out_authors: 2, slice: true, reply_tokens: 64}
agent: {text_tokens: 64, scored_tokens: 64}
finetune: {enabled: true, steps: 60, statements: 16, answers: 0, rehearse_every: 6}
suite:
  tests: [tofu]
  sample: 40
evaluation:
  unseen_splits: [forget]
