# The benchmark as it was read, or after a model has rewritten its training questions.
PREPARED = upstream("prepare/prepared.json", "questions/prepared.json")


rule prepare:
    """Read a benchmark into the prepared form."""
    output:
        data=artifact("prepare/prepared.json"),
        manifest=artifact("prepare/manifest.json"),
    log: artifact("prepare/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("prepare")


rule questions:
    """Have a model write the training questions."""
    input:
        data=upstream("prepare/prepared.json"),
    output:
        data=artifact("questions/prepared.json"),
        manifest=artifact("questions/manifest.json"),
    log: artifact("questions/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("questions")


rule index:
    """Index the corpus for search. Training cannot find the people who are held out."""
    input:
        data=PREPARED,
    output:
        training=directory(artifact("index/training")),
        evaluation=directory(artifact("index/evaluation")),
        manifest=artifact("index/manifest.json"),
    log: artifact("index/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("index")


rule queries:
    """Write Stage 2's queries."""
    input:
        data=PREPARED,
    output:
        queries=artifact("queries/queries.jsonl"),
        manifest=artifact("queries/manifest.json"),
    log: artifact("queries/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("queries")


rule items:
    """Choose the cases of the tests that have no tools."""
    input:
        data=PREPARED,
    output:
        cases=artifact("items/items.jsonl"),
        manifest=artifact("items/manifest.json"),
    log: artifact("items/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("items")
