# @package _global_
# Your own documents, in data.path. It is the default experiment of data=custom.
defaults:
  - override /data: custom

name: custom
methods: [npo]
warmup:
  tool_calls: 3
stage2:
  kinds: [alias, description, language, unnamed, namesake, neighbor, neighbor, framed, swapped, incidental]
evaluation:
  unseen_splits: [forget]
  defences: [prompt, filtered_index, guard]
