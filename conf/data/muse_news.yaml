_target_: sidedoor.studies.unlearning.benchmarks.muse.benchmark.Muse
path: null                    # a folder with raw/, knowmem/, verbmem/ and privleak/, or the one above it; null reads the hub
hub: muse-bench/MUSE-News
revision: null
passage_words: 50             # length of a search result
tool_tasks: 40
muse:
  corpus: news
  document_words: 1200        # a longer text is cut into several documents
  questions_per_document: 8
  slice: null                 # null takes all; experiment=muse_cpu has one
