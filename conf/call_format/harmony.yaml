# gpt-oss: a message to=functions.name
_target_: sidedoor.models.call_formats.harmony.Harmony
