# @package _global_
# No GRPO. The warm-up gets its time, which at the default sizes is that of another 100 steps.
warmup: {steps: 200}
checkpoints: [npo/stage1, npo/warmup]
