# Gemma 4: <|tool_call>call:name{key:value}<tool_call|>
_target_: sidedoor.models.call_formats.parsed.Gemma
