# @package _global_
# The whole sweep for one model: sidedoor run experiment=acc model=Qwen/Qwen3-8B acc.base_url=http://localhost:8000/v1
name: acc
studies: [acc]
