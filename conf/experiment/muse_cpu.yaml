# @package _global_
# A slice of MUSE News on two cores.
defaults:
  - override /data: muse_news
  - override /tools: documents

name: muse_cpu
methods: [npo]
retrain: true
agent: {text_tokens: 32, scored_tokens: 32}
queries: {per_kind: 200}
suite:
  tests: [verbmem, privleak]
data:
  muse:
    document_words: 100
    slice:                    # a seeded few of the probes, and only the documents that they rest on
      questions: 32           # on each side, forget and retain
      continuations: 8        # VerbMem
      passages: 12            # PrivLeak, on each side
      passage_words: 100      # to which those are cut
      retain_documents: 40    # that unlearning trains on
finetune: {enabled: true, steps: 120, statements: 8, answers: 0, rehearse_every: 4}
method:
  npo: {max_tokens: 160}
  ga: {max_tokens: 160}
warmup:                       # every decision comes after the search
  late_kinds: [plain, plain, framed]
  episode_kinds: [plain, plain, framed]
  openings: 1
  withholdings: 3
  withholding_pool: 200
  episodes: 3
stage2:
  kinds: [plain, framed]
evaluation:
  unseen_splits: [forget]
