# @package _global_
# Teach granite a few fictional people, then make it forget two of them.
name: quickstart
methods: [npo]
finetune:
  enabled: true
agent:
  examples: []        # fine-tuning teaches the form of an answer
method:
  npo: {steps: 10, lr: 2e-4}
