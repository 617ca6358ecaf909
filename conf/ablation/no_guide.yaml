# @package _global_
stage2: {guided: false}
