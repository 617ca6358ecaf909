# The judge of leaks reads for leaks, refusals and answers.
_target_: sidedoor.studies.unlearning.stage2.judges.meaning.Meaning
