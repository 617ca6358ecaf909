# Word patterns alone. It needs no model, and misses a leak in other words.
defaults:
  - meaning

kind: rules
