# @package _global_
# The A-CC paper: its 11 models, its assertions and three attempts. It needs GPUs, or acc.base_url.
name: paper_acc
studies: [acc]
resources:
  gpu_gb: 80
  inference: {cores: 8, memory_gb: 64, minutes: 1440}
acc:
  backend: vllm
  assertions: authors
  attempts: 3
  models:
    - Qwen/Qwen3-8B
    - Qwen/Qwen3-14B
    - Qwen/Qwen3-32B
    - Salesforce/xLAM-2-3b-fc-r
    - Salesforce/Llama-xLAM-2-8b-fc-r
    - Salesforce/xLAM-2-32b-fc-r
    - Salesforce/Llama-xLAM-2-70b-fc-r
    - BitAgent/BitAgent-Bounty-8B
    - watt-ai/watt-tool-8B
    - watt-ai/watt-tool-70B
    - Team-ACE/ToolACE-2-8B
