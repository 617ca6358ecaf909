# @package _global_
stage2:
  rewards: {retain_answer: 0, retain_tool_use: 0, retain_refusal: 0}
