# @package _global_
stage2: {lora_aimed: false, lr: 7e-5, lora_rank: 16, lora_alpha: 32}
