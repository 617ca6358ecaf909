# @package _global_
# No GRPO. The warm-up gets its time, which at the default sizes is that of another 210 steps.
warmup: {steps: 300}
checkpoints: [npo/stage1, npo/warmup]
