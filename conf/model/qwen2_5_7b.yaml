name: Qwen/Qwen2.5-7B-Instruct
revision: null
random_weights: false
