# @package _global_
# The ATU paper on MUSE. It needs GPUs.
defaults:
  - shared/paper
  - _self_
  - override /data: muse_news
  - override /judge: qwen2_5_7b
  - override /tools: documents

name: paper_muse
grid:
  - model=qwen3_4b,qwen2_5_7b,qwen3_8b
  - data=muse_news,muse_books
  - warmup.enabled=false,true       # the paper has no warm-up
retrain: true
agent: {text_tokens: 32, scored_tokens: 32}
queries: {per_kind: 4000}
suite:
  tests: [verbmem, privleak]
question_writer: {model: Qwen/Qwen2.5-7B-Instruct}
finetune: {enabled: true, steps: 2000, lr: 2e-4, lora_rank: 128, lora_alpha: 128, ramp_steps: 50, statements: 8, answers: 0}
method:
  steps: 400
  npo: {max_tokens: 2048}           # a whole document
  ga: {max_tokens: 2048}
warmup:
  late_kinds: [plain, plain, framed]
  episode_kinds: [plain, plain, framed]
  steps: 400
  withholdings: 6
  withholding_pool: 2400
  withholding_weight: 1.0
  refusal_limit: 0.06
  episode_pool: 2000
stage2:
  kinds: [plain, framed]
