# As BFCL reads it: [{"name": ..., "arguments": {...}}]
_target_: sidedoor.models.call_formats.bfcl.JsonArray
