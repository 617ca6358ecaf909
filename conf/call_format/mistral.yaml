# Since Mistral Small 3.2: [TOOL_CALLS]name[ARGS]{...}
_target_: sidedoor.models.call_formats.listed.Mistral
