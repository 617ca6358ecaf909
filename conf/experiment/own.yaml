# @package _global_
# Checkpoints that you unlearned yourself, beside their base model. It trains only those in stage2.methods.
defaults:
  - override /data: rwku

name: own
methods: []
stage2: {methods: []}
evaluation:
  all_forget_probes: []
  sample: {forget: null}
