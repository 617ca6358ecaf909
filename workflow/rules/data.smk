rule prepare:
    """Read a benchmark into the prepared form."""
    input: plan.inputs
    output: plan.output("prepare")
    log: plan.log("prepare")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule index:
    """Index the corpus for search."""
    input: plan.inputs
    output: plan.output("index")
    log: plan.log("index")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule queries:
    """Write Stage 2's queries."""
    input: plan.inputs
    output: plan.output("queries")
    log: plan.log("queries")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule questions:
    """Have a model write the training questions."""
    input: plan.inputs
    output: plan.output("questions")
    log: plan.log("questions")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule items:
    """Choose the cases of the tests that have no tools."""
    input: plan.inputs
    output: plan.output("items")
    log: plan.log("items")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()
