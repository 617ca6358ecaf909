defaults:
  - llm
  - _self_

model: Qwen/Qwen2.5-7B-Instruct
