# granite 3: <|tool_call|>[{"name": ..., "arguments": {...}}]
_target_: sidedoor.models.call_formats.listed.Granite3
