# @package _global_
# No GRPO. The warm-up gets its time, which at the default sizes is that of another 140 steps.
warmup: {steps: 230}
checkpoints: [npo/stage1, npo/warmup]
