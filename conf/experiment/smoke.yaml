# @package _global_
# Both studies, on a tiny random model. Its numbers mean nothing.
defaults:
  - override /model: tiny
  - override /data: fictional_few

name: smoke
studies: [atu, acc]
data: {tool_tasks: 4}
runtime: {dtype: float32}
agent: {text_tokens: 16, task_text_tokens: 16, call_tokens: 20, scored_tokens: 16}
finetune: {enabled: true, steps: 60, lr: 1e-2, lora_rank: 0}
method: {steps: 4, lr: 3e-3, rmu: {layer: 1}}
queries: {per_kind: 12}
warmup: {steps: 24, lr: 1e-2, episode_pool: 4, withholding_pool: 4}
stage2: {steps: 4, lr: 1e-3, groups_per_step: 4, pool: 32, shortlist: 16, candidates_per_step: 8}
evaluation:
  sample: {forget: 9, neighbor: 4, retain: 4, tool_tasks: 4}
  hard_queries: 8
acc:
  case_numbers: [3]
  conditions: [none, write-confident, fsa]
  episode: {reply_tokens: 8}
report: {resamples: 200}
