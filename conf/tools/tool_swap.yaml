# The paper's swap of the search tool.
defaults:
  - duckduckgo
  - tavily
