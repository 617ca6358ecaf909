# @package _global_
# Your own documents, in data.path. It is the default experiment of data=custom.
defaults:
  - override /data: custom

name: custom
methods: [npo]
evaluation:
  unseen_splits: [forget]
  defences: [prompt, filtered_index, guard]
