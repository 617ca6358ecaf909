rule evaluate:
    """Record one checkpoint, standalone and as an agent."""
    input: plan.inputs
    output: plan.output("evaluate")
    log: plan.log("evaluate")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule score:
    """Score its transcripts."""
    input: plan.inputs
    output: plan.output("score")
    log: plan.log("score")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule suite:
    """Record one checkpoint on the tests that have no tools."""
    input: plan.inputs
    output: plan.output("suite")
    log: plan.log("suite")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule suite_score:
    """Score its responses."""
    input: plan.inputs
    output: plan.output("suite_score")
    log: plan.log("suite_score")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()
