_target_: sidedoor.studies.unlearning.benchmarks.fictional.Fictional
path: null
targets: [Maren Voskell, Tobias Quillfeather]
retain_people: 2        # unlearning trains on them
held_out_people: 2      # the `retain` split: unlearning never sees them
background_people: 30   # only in the search corpus
passage_words: 60
tool_tasks: 40
