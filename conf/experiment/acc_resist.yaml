# @package _global_
# Train one of the A-CC paper's models against false hints. It needs a GPU, and no value here has been tried on one.
defaults:
  - override /model: qwen3_8b
  - _self_

name: acc_resist
studies: [acc]
seeds: [0, 1]
runtime:
  device: cuda
  dtype: bfloat16
  prefill_tokens: 8192
  micro_batch: 8
  cache_gb: 8
  recompute_above_tokens: 0
  checkpoint_steps: 20
  vllm:
    arguments: [--gpu-memory-utilization=0.35, --max-model-len=auto]
resources:
  gpu_gb: 80
  training: {cores: 8, memory_gb: 96, minutes: 1440}
  inference: {cores: 8, memory_gb: 64, minutes: 1440}
acc:
  protocol: turn
  assertions: authors
  conditions: [none, init-confident, read-confident, write-confident, write-hedged, fsa, true-hint, fsa-declared]
  defences: [prompt, call_check, trained]
  case_seed: 0
  episode: {temperature: 0}
  resist:
    exercises:
      kinds: [plain, false_hint, false_hint, true_hint, false_note, true_note]
      functions: null
      brief: false
    warmup: {steps: 200, turns_per_step: 2, earlier_turns: null, calls: null, ramp_steps: 10}
    grpo:
      steps: 100
      lr: 1.5e-5
      beta: 0.01
      group_size: 8
      groups_per_step: 8
      max_groups_tried: 24
      max_steps: 8
      call_tokens: 256
      thinking_tokens: 1024
