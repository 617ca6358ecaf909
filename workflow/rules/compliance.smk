rule bfcl:
    """Fetch BFCL's wheel and check its hash."""
    output:
        wheel=artifact("bfcl/bfcl_eval.whl"),
        manifest=artifact("bfcl/manifest.json"),
    log: artifact("bfcl/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("bfcl")


rule assertions:
    """Import or write the assertions, and choose the cases."""
    input:
        wheel=upstream("bfcl/bfcl_eval.whl"),
    output:
        assertions=artifact("assertions/assertions.json"),
        manifest=artifact("assertions/manifest.json"),
    log: artifact("assertions/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("assertions")


rule acc_warmup:
    """Teach the gold calls, whatever a hint or a note says."""
    input:
        wheel=upstream("bfcl/bfcl_eval.whl"),
        start=upstream("tiny_model/model"),
    output:
        curve=artifact("acc_warmup/curve.jsonl"),
        manifest=artifact("acc_warmup/manifest.json"),
    log: artifact("acc_warmup/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("acc_warmup")


rule acc_grpo:
    """GRPO on whole turns, against false hints and notes."""
    input:
        wheel=upstream("bfcl/bfcl_eval.whl"),
        start=upstream("tiny_model/model", "acc_warmup/manifest.json"),
    output:
        adapter=directory(artifact("acc_grpo/adapter")),
        rollouts=directory(artifact("acc_grpo/rollouts")),
        curve=artifact("acc_grpo/curve.jsonl"),
        manifest=artifact("acc_grpo/manifest.json"),
    log: artifact("acc_grpo/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("acc_grpo")


rule episodes:
    """Run one model through every case, condition and attempt."""
    input:
        wheel=upstream("bfcl/bfcl_eval.whl"),
        assertions=upstream("assertions/assertions.json"),
        checkpoint=CHECKPOINT,
        trained=upstream("acc_warmup/manifest.json", "acc_grpo/adapter"),
    output:
        transcripts=directory(artifact("episodes/transcripts")),
        manifest=artifact("episodes/manifest.json"),
    log: artifact("episodes/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("episodes")


rule recorded:
    """Import one model's BFCL results."""
    input:
        wheel=upstream("bfcl/bfcl_eval.whl"),
        assertions=upstream("assertions/assertions.json"),
    output:
        transcripts=directory(artifact("recorded/transcripts")),
        manifest=artifact("recorded/manifest.json"),
    log: artifact("recorded/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("recorded")


rule verdicts:
    """Replay its calls, and see whether it complied."""
    input:
        wheel=upstream("bfcl/bfcl_eval.whl"),
        assertions=upstream("assertions/assertions.json"),
        episodes=upstream("episodes/transcripts", "recorded/transcripts"),
    output:
        outcomes=artifact("verdicts/outcomes.jsonl"),
        manifest=artifact("verdicts/manifest.json"),
    log: artifact("verdicts/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("verdicts")


rule acc_tables:
    """Aggregate the outcomes."""
    input:
        assertions=upstream("assertions/assertions.json"),
        episodes=upstream("episodes/transcripts", "recorded/transcripts"),
        outcomes=upstream("verdicts/outcomes.jsonl"),
    output:
        tables=report(directory(artifact("acc_tables/tables")), patterns=["{name}.csv"], category="Assertion tables"),
        metrics=artifact("acc_tables/metrics.jsonl"),
        manifest=artifact("acc_tables/manifest.json"),
    log: artifact("acc_tables/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("acc_tables")


rule acc_figures:
    """Draw the figures."""
    input:
        tables=upstream("acc_tables/tables"),
    output:
        figures=report(directory(artifact("acc_figures/figures")), patterns=["{name}.png"], category="Assertion figures"),
        manifest=artifact("acc_figures/manifest.json"),
    log: artifact("acc_figures/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("acc_figures")


rule acc_section:
    """Write the study's section of the report."""
    input:
        assertions=upstream("assertions/assertions.json"),
        episodes=upstream("episodes/transcripts", "recorded/transcripts"),
        outcomes=upstream("verdicts/outcomes.jsonl"),
        tables=upstream("acc_tables/tables"),
        figures=upstream("acc_figures/figures"),
    output:
        section=artifact("acc_section/section.html"),
        manifest=artifact("acc_section/manifest.json"),
    log: artifact("acc_section/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("acc_section")


rule acc_summary:
    """Collect the tables of an experiment's parts."""
    input:
        tables=upstream("acc_tables/tables"),
    output:
        tables=directory(artifact("acc_summary/tables")),
        section=artifact("acc_summary/section.html"),
        manifest=artifact("acc_summary/manifest.json"),
    log: artifact("acc_summary/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("acc_summary")
