# Set judge.model too. It has no default, because a weak judge gives wrong rewards without failing.
defaults:
  - meaning

kind: llm
