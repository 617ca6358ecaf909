# @package _global_
stage2:
  rewards: {forget_seeking: 0}
