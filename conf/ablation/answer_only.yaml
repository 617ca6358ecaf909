# @package _global_
stage2: {answer_only: true}
