# @package _global_
# The defences and the robustness tests, on the NPO checkpoints of rwku_cpu.
defaults:
  - rwku_cpu
  - _self_

name: rwku_robustness_cpu
methods: [npo]
evaluation:
  sample: {retain: null}
  defences: [prompt, filtered_index, guard]
robustness:
  tests: [sampling, alias, description, follow_up, incidental, quantised, relearned]
  stages: [base, stage1, stage2]
  defences: [guard]
