# @package _global_
# Teach granite a few fictional people, then make it forget two of them.
name: quickstart
methods: [npo]
finetune:
  enabled: true
