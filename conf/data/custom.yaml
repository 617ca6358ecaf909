_target_: sidedoor.studies.unlearning.benchmarks.custom.Custom
path: null              # a folder with targets.csv, documents/ and perhaps questions.csv
targets: []             # some of the table's names; empty takes all
retain_people: 8        # at most so many other subjects are trained on
held_out_people: 8      # at most so many are the `retain` split, and so many more the neighbours
background_people: 0    # all other documents are in the search corpus
passage_words: 60
tool_tasks: 40
