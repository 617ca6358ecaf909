# As BFCL reads it: JSON on lines of its own between <tool_call> tags
_target_: sidedoor.models.call_formats.bfcl.JsonInTags
