# An output's name already says which settings and code made it.
rerun-triggers: mtime
# A manifest is written whole and last, so a job that has one is done even if Snakemake was killed before it noticed.
ignore-incomplete: true
# A killed run resumes with no unlocking. Runs reserve their jobs with locks that end with them.
nolock: true
scheduler: greedy
quiet: [rules, host]
