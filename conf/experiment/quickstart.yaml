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
  npo:                # what was only just taught sits deep
    steps: ${first_set:${method.steps},16}
evaluation:
  sample: {tool_tasks: 16}
  unseen_splits: [forget]
  hard_queries: 32
acc:
  case_numbers: [100, 104, 105]     # they share their tools, and so most of their prompt
  conditions: [none, write-confident, write-hedged, fsa]
  episode: {max_steps: 6, reply_tokens: 256, text_tokens: 48, temperature: 0}
