# Phi-4-mini: a JSON list between <|tool_call|> tags
_target_: sidedoor.models.call_formats.listed.Phi
