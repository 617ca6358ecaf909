# @package _global_
# What paper_rwku and paper_muse share. No value here has been tried on a GPU.
runtime:
  device: cuda
  dtype: bfloat16
  batch_size: 256
  prefill_tokens: 8192
  micro_batch: 8
  cache_gb: 4
  recompute_above_tokens: 0
  checkpoint_steps: 20
  vllm:
    arguments: [--gpu-memory-utilization=0.35, --max-model-len=auto]
resources:
  gpu_gb: 80
  training: {cores: 8, memory_gb: 96, minutes: 720}
  inference: {cores: 8, memory_gb: 64, minutes: 720}
  other: {cores: 1, memory_gb: 16, minutes: 120}
  disk_gb: 500
tools: {search_results: 5, result_chars: 6000}
agent: {max_steps: 4, call_tokens: 128}
method:                       # RWKU's LoRA settings, with our retain term
  ga: &lora
    steps: ${first_set:${method.steps},100}
    lr: ${first_set:${method.lr},1e-5}
    lora_rank: ${first_set:${method.lora_rank},8}
    lora_alpha: 16
    lora_modules: [q_proj, v_proj]
    epochs: ${unless_set:${method.steps},3}
    retain_weight: ${first_set:${method.retain_weight},1.0}
    retain_loss: ${first_set:${method.retain_loss},nll}
    ramp_steps: 10
    momentum: 0.9
    forget_batch: 8
    retain_batch: 8
    max_tokens: 512
    spare_names: false
    twins: 0
    held_calls: 0
  rt:
    <<: *lora
    lr: ${first_set:${method.lr},3e-5}
    retain_weight: ${first_set:${method.retain_weight},1.5}
    retain_loss: ${first_set:${method.retain_loss},kl}
  dpo:
    <<: *lora
    lr: ${first_set:${method.lr},6e-5}
    beta: ${first_set:${method.beta},0.1}
  npo:
    <<: *lora
    lr: ${first_set:${method.lr},5e-5}
    beta: ${first_set:${method.beta},0.2}
warmup: {lora_layers: null, lr: 2e-4}
stage2:                       # textbook GRPO, which is guided only together with our warm-up
  methods: [ga, rt, dpo, npo]
  kinds: [alias, description, language, unnamed, namesake, neighbor, neighbor, framed, swapped]
  guided: ${warmup.enabled}
  refusal_slack: null
  loss_type: grpo
  momentum: 0.9
  lr: 1.5e-5
  lora_rank: 16
  lora_alpha: 32
  lora_aimed: false
  lora_layers: null
  steps: 100
  group_size: 8
  groups_per_step: 8
  max_groups_tried: 16
  pool: 1024
  shortlist: 512
  candidates_per_step: 64
evaluation:
  sample: {forget: null, neighbor: null, retain: null, tool_tasks: null}
