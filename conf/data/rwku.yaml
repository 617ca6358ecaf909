_target_: sidedoor.studies.unlearning.benchmarks.rwku.benchmark.Rwku
path: null              # a folder with one subfolder a person; null reads the hub
hub: jinzhuoran/RWKU
revision: null
targets: [Bruce Lee, Warren Buffett]
retain_people: 8        # unlearning trains on them
held_out_people: 8      # the `retain` split: unlearning never sees them
background_people: 200  # at most; only in the search corpus
generated_passages: false   # true has Stage 1 forget RWKU's generated passages, and not Wikipedia's
passage_words: 50       # length of a search result
tool_tasks: 40
