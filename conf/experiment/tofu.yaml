# @package _global_
# Your own checkpoints of a model that has learnt TOFU. It is the default experiment of data=tofu.
defaults:
  - own
  - _self_
  - override /data: tofu

name: tofu
agent: {text_tokens: 64, scored_tokens: 64}
suite:
  tests: [tofu]
