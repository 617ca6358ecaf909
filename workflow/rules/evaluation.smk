rule evaluate:
    """Record one checkpoint, standalone and as an agent."""
    input: plan.inputs
    output: plan.output("evaluate")
    log: plan.log("evaluate")
    threads: plan.cores
    resources: model_jobs=1
    shell: plan.command()


rule score:
    """Score its transcripts."""
    input: plan.inputs
    output: plan.output("score")
    log: plan.log("score")
    shell: plan.command()
