rule tables:
    """Aggregate the scores."""
    input: plan.inputs
    output: plan.output("tables")
    log: plan.log("tables")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule figures:
    """Draw the figures."""
    input: plan.inputs
    output: plan.output("figures")
    log: plan.log("figures")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule report:
    """Write report.html."""
    input: plan.inputs
    output: plan.output("report")
    log: plan.log("report")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule summary:
    """Bring the parts of an experiment together."""
    input: plan.inputs
    output: plan.output("summary")
    log: plan.log("summary")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule track:
    """Log every job to MLflow."""
    input: plan.inputs
    output: plan.output("track")
    log: plan.log("track")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule publish:
    """Copy the results to the experiment's folder."""
    input: plan.inputs_of(plan.last_key)
    output: plan.published, plan.report
    log: plan.log("publish").format(key=plan.last_key)
    shell: plan.command(plan.last_key)
