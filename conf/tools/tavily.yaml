# Evaluation also meets the training toolset with Tavily behind its search.
defaults:
  - builtin
  - _self_

sets:
  tavily:
    service: tavily
