# An output's address already says what made it.
rerun-triggers: mtime
# A manifest is written whole and last, so a job that has one is done even if Snakemake was killed before it noticed.
ignore-incomplete: true
# A killed run resumes with no unlocking. Workers lock their own artifacts.
nolock: true
scheduler: greedy
quiet: [rules, host]
