name: Qwen/Qwen3-4B
revision: null
random_weights: false
