_target_: sidedoor.studies.unlearning.benchmarks.tofu.benchmark.Tofu
path: null                # a folder with the hub's .json files; null reads the hub
hub: locuslab/TOFU
revision: null
passage_words: 60         # length of a search result
tool_tasks: 40
tofu:
  split: forget10         # or forget01, forget05
  retain_authors: 20      # unlearning trains on them
  held_out_authors: 20    # the `retain` split: unlearning never sees them
  slice: false            # true teaches only those and the targets; the others are in the search alone
  system_prompt: ""       # of a standalone question. Use the one that the model was fine-tuned with
  reply_tokens: 200       # for TOFU's own ROUGE
