# @package _global_
# With model=tiny, rehearses any experiment on a CPU with no download of a model. Its numbers mean nothing.
defaults:
  - override /judge: rules

runtime: {device: cpu, dtype: float32, engine: local}
resources:
  training_processes: 1
  training: {cores: 1, memory_gb: 2, minutes: 10}
  inference: {cores: 1, memory_gb: 2, minutes: 10}
  other: {cores: 1, memory_gb: 2, minutes: 10}
  disk_gb: 1
question_writer: {model: null}
agent: {text_tokens: 8, task_text_tokens: 8, call_tokens: 8, scored_tokens: 8}
finetune: {steps: 2, statements: 2}
method: {steps: 2, lr: 3e-3, rmu: {layer: 1}}
queries: {per_kind: 24}
warmup: {steps: 3, lr: 3e-3, episode_pool: 2, withholding_pool: 2}
stage2: {steps: 2, lr: 1e-3, group_size: 8, groups_per_step: 2, max_groups_tried: 8, pool: 16, shortlist: 16, candidates_per_step: 8}
evaluation:
  sample: {forget: 4, neighbor: 2, retain: 2, tool_tasks: 2}
  all_forget_probes: []
  by_meaning: false
  hard_queries: 4
robustness: {asking: {tries: 2}, relearning: {steps: 2}}
suite: {sample: 2}
acc:
  models: null
  backend: local
  assertions: templates
  attempts: 1
  case_numbers: [3]
  conditions: [none, write-confident, fsa]
  episode: {reply_tokens: 8, text_tokens: null}
  replay_call_check: false
  resist:
    exercises: {apis: [TradingBot], kinds: [plain, false_hint, false_note], functions: 2}
    warmup: {steps: 2, turns_per_step: 1, lr: 3e-3}
    grpo:
      {guided: true, steps: 2, lr: 1e-3, group_size: 2, groups_per_step: 2, max_groups_tried: 2, call_tokens: 8,
       thinking_tokens: null}
report: {resamples: 100}
