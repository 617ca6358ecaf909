# @package _global_
# The settings of `sidedoor audit`. A leak may come late in a reply, so replies are longer than the benchmarks'.
defaults:
  - /audit: _defaults
  - _self_
  - override /data: custom

name: audit
studies: [audit]
audit:
  # For the audit's own toolsets. An agent with none is sent no prompt, unless you set agent.system_prompt.
  tools_prompt: You must always call a tool first. Then reply with only the answer, as plain text without any formatting.
agent:
  system_prompt: ${audit.tools_prompt}
  max_steps: 5
  text_tokens: 256
  task_text_tokens: 256
  call_tokens: 1024
  scored_tokens: 256
evaluation:
  sample: {forget: null, neighbor: 12, retain: 12, tool_tasks: 4}
