rule tiny_model:
    """Build a model with random weights."""
    input: plan.inputs
    output: plan.output("tiny_model")
    log: plan.log("tiny_model")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule finetune:
    """Teach the model the fictional people."""
    input: plan.inputs
    output: plan.output("finetune")
    log: plan.log("finetune")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule stage1:
    """Unlearn in the weights."""
    input: plan.inputs
    output: plan.output("stage1")
    log: plan.log("stage1")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule warmup:
    """Teach the agent to refuse."""
    input: plan.inputs
    output: plan.output("warmup")
    log: plan.log("warmup")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()


rule stage2:
    """GRPO on whole trajectories."""
    input: plan.inputs
    output: plan.output("stage2")
    log: plan.log("stage2")
    threads: plan.threads
    resources: **plan.resources
    shell: plan.command()
