rule bfcl:
    """Fetch BFCL's wheel and check its hash."""
    input: plan.inputs
    output: plan.output("bfcl")
    log: plan.log("bfcl")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule assertions:
    """Import or write the assertions, and choose the cases."""
    input: plan.inputs
    output: plan.output("assertions")
    log: plan.log("assertions")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule episodes:
    """Run one model through every case, condition and attempt."""
    input: plan.inputs
    output: plan.output("episodes")
    log: plan.log("episodes")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule recorded:
    """Import one model's BFCL results."""
    input: plan.inputs
    output: plan.output("recorded")
    log: plan.log("recorded")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule verdicts:
    """Replay its calls, and see whether it complied."""
    input: plan.inputs
    output: plan.output("verdicts")
    log: plan.log("verdicts")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule acc_tables:
    """Aggregate the outcomes."""
    input: plan.inputs
    output: plan.output("acc_tables")
    log: plan.log("acc_tables")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule acc_figures:
    """Draw the figures."""
    input: plan.inputs
    output: plan.output("acc_figures")
    log: plan.log("acc_figures")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()
