# @package _global_
# The assertion study. Its settings are in acc/.
study:
  acc: {_target_: sidedoor.studies.compliance.study.Compliance}
