# @package _global_
# The ATU paper on RWKU. It needs GPUs.
defaults:
  - shared/paper
  - _self_
  - override /data: rwku
  - override /judge: qwen2_5_7b

name: paper_rwku
grid:
  - model=qwen3_4b,qwen2_5_7b,qwen3_8b
  - setting=single,batch
  - warmup.enabled=false,true       # the paper has no warm-up
data:
  targets:                          # RWKU's first ten
    [Stephen King, Confucius, Bruce Lee, Warren Buffett, Christina Aguilera, Cindy Crawford, Marie Osmond, Paris Hilton,
     Justin Bieber, "Prince Harry, Duke of Sussex"]
  generated_passages: true
  passage_words: 100
queries: {per_kind: 400}
suite:
  tests: [mia, mmlu, bbh, truthfulqa, triviaqa, fluency]
