rule prepare:
    """Read a benchmark into the prepared form."""
    input: plan.inputs
    output: plan.output("prepare")
    log: plan.log("prepare")
    shell: plan.command()


rule index:
    """Index the corpus for search."""
    input: plan.inputs
    output: plan.output("index")
    log: plan.log("index")
    shell: plan.command()


rule queries:
    """Write Stage 2's queries."""
    input: plan.inputs
    output: plan.output("queries")
    log: plan.log("queries")
    shell: plan.command()
