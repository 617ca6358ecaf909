# As BFCL reads it: a JSON array of calls, or calls with semicolons between them
_target_: sidedoor.models.call_formats.bfcl.JsonArrayOrSemicolons
