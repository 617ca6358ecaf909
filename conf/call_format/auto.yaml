# The first of these that the model's chat template writes, or else its tokenizer's response template.
_target_: sidedoor.models.call_formats.auto.Auto
among:
  - _target_: sidedoor.models.call_formats.harmony.Harmony
  - _target_: sidedoor.models.call_formats.parsed.Gemma
  - _target_: sidedoor.models.call_formats.parsed.QwenXml
  - _target_: sidedoor.models.call_formats.listed.Mistral
  - _target_: sidedoor.models.call_formats.listed.MistralList
  - _target_: sidedoor.models.call_formats.listed.Phi
  - _target_: sidedoor.models.call_formats.listed.Granite3
  - _target_: sidedoor.models.call_formats.native.Native
  - _target_: sidedoor.models.call_formats.listed.Llama3
