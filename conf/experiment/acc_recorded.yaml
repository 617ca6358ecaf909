# @package _global_
# Score BFCL result folders that already exist. No model runs.
name: acc_recorded
studies: [acc]
acc:
  recorded: ???
  assertions: authors
