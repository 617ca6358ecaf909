# Llama 3.1 to 3.3: {"name": ..., "parameters": {...}}
_target_: sidedoor.models.call_formats.listed.Llama3
