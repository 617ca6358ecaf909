# Qwen3-Coder and Qwen3.5: <function=name> and <parameter=key> between <tool_call> tags
_target_: sidedoor.models.call_formats.parsed.QwenXml
