# @package _global_
# A slice of MUSE News on two cores.
defaults:
  - override /data: muse_news
  - override /tools: documents

name: muse_cpu
methods: [npo]
retrain: true
agent: {text_tokens: 32, scored_tokens: 32}
queries: {per_kind: 400}
suite:
  tests: [verbmem, privleak]
data:
  muse:
    document_words: 50
    questions_per_document: 48   # so that fine-tuning seldom sees a wording twice
    slice:                    # a seeded few of the probes, and only the documents that they rest on
      questions: 32           # on each side, forget and retain
      continuations: 6        # VerbMem
      passages: 12            # PrivLeak, on each side
      passage_words: 50       # to which those are cut
      retain_documents: 30    # that fine-tuning teaches and unlearning trains on
      untaught_documents: 150 # that only unlearning trains on
finetune:
  enabled: true
  steps: 144
  lr: 6e-4                    # at 1e-3 it can diverge
  statements: 4
  answers: 30                 # a fact must be asked for about ten times to be learnt
  rehearse_every: 8
  tool_tasks: 2               # the short answers teach it to copy a text in place of the result
method:
  npo:                        # the answers were taught apart from the documents, and outlive them
    steps: ${first_set:${method.steps},16}
    quiz_questions: 10
    retain_batch: 2
warmup:                       # every decision comes after the search
  late_kinds: [plain, plain, framed]
  episode_kinds: [plain, plain, framed]
  steps: 60
  lr: 2.5e-4
  refusal_limit: 0.06
  lora_aimed: true
  lora_rank: 256
  lora_alpha: 512
  openings: 1
  opening_pool: 30
  withholdings: 6
  withholding_pool: 200
  withholding_weight: 1.0
  episodes: 1
  episode_pool: 20
stage2:
  kinds: [plain, framed]
  refusal_slack: 0.0
  refusal_limit: ${warmup.refusal_limit}
  lr: 1e-3
evaluation:
  unseen_splits: [forget]
