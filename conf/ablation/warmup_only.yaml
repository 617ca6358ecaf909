# @package _global_
# No GRPO. The warm-up gets its time, which at the default sizes is that of another 135 steps.
warmup: {steps: 235}
checkpoints: [npo/stage1, npo/warmup]
