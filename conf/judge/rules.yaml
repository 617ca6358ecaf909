# Word patterns alone. It needs no model, and misses a leak in other words.
_target_: sidedoor.studies.unlearning.stage2.judges.rules.Rules
