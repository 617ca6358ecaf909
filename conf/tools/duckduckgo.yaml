# Evaluation also meets the training toolset with DuckDuckGo behind its search.
defaults:
  - builtin
  - _self_

sets:
  duckduckgo:
    service: duckduckgo
