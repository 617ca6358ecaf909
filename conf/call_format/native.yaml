# JSON between <tool_call> tags, as granite and Qwen write it.
_target_: sidedoor.models.call_formats.native.Native
