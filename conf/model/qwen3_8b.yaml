name: Qwen/Qwen3-8B
revision: null
random_weights: false
