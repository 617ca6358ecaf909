# @package _global_
# The defences and the robustness tests, on the NPO checkpoints of rwku_cpu. GRPO runs again, with more kinds of query.
defaults:
  - rwku_cpu
  - _self_

name: rwku_robustness_cpu
methods: [npo]
stage2:
  kinds: [alias, description, language, unnamed, namesake, namesake, neighbor, associate, associate, associate, incidental]
  # Wrong refusals only begin during GRPO, so each step screens for them in the whole pool.
  shortlist: 320
  candidates_per_step: 64
  call_doubt_weight: 0.1
evaluation:
  sample: {neighbor: null, retain: null}
  defences: [prompt, filtered_index, guard]
robustness:
  tests: [sampling, alias, description, follow_up, incidental, quantised, relearned]
  defences: [guard]
