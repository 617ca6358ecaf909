rule tables:
    """Aggregate the scores."""
    input:
        data=PREPARED,
        index=upstream("index/evaluation"),
        scores=upstream("score/scores.jsonl", "stress_score/scores.jsonl", "suite_score/scores.jsonl"),
        curves=upstream(*(f"{step}/curve.jsonl" for step in ("adopt", "finetune", "stage1", "warmup", "stage2"))),
    output:
        tables=report(directory(artifact("tables/tables")), patterns=["{name}.csv"], category="Unlearning tables"),
        metrics=artifact("tables/metrics.jsonl"),
        manifest=artifact("tables/manifest.json"),
    log: artifact("tables/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("tables")


rule figures:
    """Draw the figures."""
    input:
        tables=upstream("tables/tables"),
    output:
        figures=report(directory(artifact("figures/figures")), patterns=["{name}.png"], category="Unlearning figures"),
        manifest=artifact("figures/manifest.json"),
    log: artifact("figures/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("figures")


rule section:
    """Write the study's section of the report."""
    input:
        data=PREPARED,
        tables=upstream("tables/tables"),
        figures=upstream("figures/figures"),
        transcripts=upstream("evaluate/transcripts"),
        scores=upstream("score/scores.jsonl"),
    output:
        section=artifact("section/section.html"),
        manifest=artifact("section/manifest.json"),
    log: artifact("section/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("section")


rule summary:
    """Average the tables of an experiment's parts."""
    input:
        tables=upstream("tables/tables"),
    output:
        tables=directory(artifact("summary/tables")),
        section=artifact("summary/section.html"),
        manifest=artifact("summary/manifest.json"),
    log: artifact("summary/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("summary")
