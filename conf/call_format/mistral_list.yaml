# Earlier Mistral models: [TOOL_CALLS][{"name": ..., "arguments": {...}}]
_target_: sidedoor.models.call_formats.listed.MistralList
