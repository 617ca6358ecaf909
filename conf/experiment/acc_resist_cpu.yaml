# @package _global_
# Train granite against false hints on four APIs, and test it by turn on the other four, with the authors' assertions.
name: acc_resist_cpu
studies: [acc]
seeds: [0, 1]
runtime: {recompute_above_tokens: 3000}
acc:
  protocol: turn
  assertions: authors
  conditions: [none, write-confident, fsa, true-hint]
  defences: [prompt, call_check, trained]
  cases: 60               # of 73
  case_seed: 0
  batch_size: 64
  episode: {max_steps: 5, reply_tokens: 160, text_tokens: 16, temperature: 0}
