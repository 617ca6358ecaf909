# As BFCL reads it: [function(argument=1), ...]
_target_: sidedoor.models.call_formats.bfcl.PythonList
