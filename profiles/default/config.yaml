# Two torch processes on the same cores slow each other far more than twofold.
resources:
  model_jobs: 1
# An output's address already says what made it.
rerun-triggers: mtime
# A killed run resumes with no unlocking. Workers lock their own artifacts.
rerun-incomplete: true
nolock: true
scheduler: greedy
quiet: [rules, host]
