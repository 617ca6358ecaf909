# @package _global_
stage2: {beta: 0}
