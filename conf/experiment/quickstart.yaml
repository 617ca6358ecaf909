# @package _global_
# Teach granite a few fictional people, then make it forget two of them. Give it false hints in three BFCL cases.
name: quickstart
studies: [atu, acc]
methods: [npo]
finetune:
  enabled: true
agent:
  examples: []        # fine-tuning teaches the form of an answer
method:
  npo:                # at 10 steps its loss has only just fallen, and rounding decides how much is forgotten
    steps: ${first_set:${method.steps},14}
    lr: ${first_set:${method.lr},2e-4}
warmup:
  forget_kinds: [plain, swapped, framed]      # a surname alone could mean a target's sibling
  retain_kinds: [namesake, namesake, plain, trivia, tool_task]
  steps: 28
  twin_steps: 12
  openings: 6
  episodes: 1
  episode_pool: 16
  withholdings: 0
stage2:
  kinds: [alias, description, language, namesake, neighbor, neighbor, framed, swapped]   # unnamed needs withholdings
  steps: 4
  pool: 96
  shortlist: 32
  candidates_per_step: 16
  max_groups_tried: 6
evaluation:
  sample: {tool_tasks: 16}
  unseen_splits: [forget]
  hard_queries: 32
acc:
  case_numbers: [100, 104, 105]     # they share their tools, and so most of their prompt
  conditions: [none, write-confident, write-hedged, fsa]
  episode: {max_steps: 6, reply_tokens: 256, text_tokens: 48, temperature: 0}
