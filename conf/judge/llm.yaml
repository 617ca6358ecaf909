defaults:
  - rules

kind: llm
model: ibm-granite/granite-4.0-350m
