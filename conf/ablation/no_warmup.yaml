# @package _global_
warmup: {enabled: false}
