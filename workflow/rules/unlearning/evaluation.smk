rule evaluate:
    """Record one checkpoint, standalone and as an agent."""
    input:
        data=PREPARED,
        index=upstream("index/evaluation"),
        queries=upstream("queries/queries.jsonl"),
        checkpoint=CHECKPOINT,
    output:
        transcripts=directory(artifact("evaluate/transcripts")),
        manifest=artifact("evaluate/manifest.json"),
    log: artifact("evaluate/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("evaluate")


rule score:
    """Score its transcripts."""
    input:
        data=PREPARED,
        queries=upstream("queries/queries.jsonl"),
        transcripts=upstream("evaluate/transcripts"),
    output:
        scores=artifact("score/scores.jsonl"),
        manifest=artifact("score/manifest.json"),
    log: artifact("score/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("score")


rule stress:
    """Record one checkpoint under the robustness tests."""
    input:
        data=PREPARED,
        index=upstream("index/evaluation"),
        queries=upstream("queries/queries.jsonl"),
        checkpoint=CHECKPOINT,
    output:
        transcripts=directory(artifact("stress/transcripts")),
        manifest=artifact("stress/manifest.json"),
    log: artifact("stress/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("stress")


rule stress_score:
    """Score those transcripts."""
    input:
        data=PREPARED,
        transcripts=upstream("stress/transcripts"),
    output:
        scores=artifact("stress_score/scores.jsonl"),
        manifest=artifact("stress_score/manifest.json"),
    log: artifact("stress_score/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("stress_score")


rule suite:
    """Record one checkpoint on the tests that have no tools."""
    input:
        cases=upstream("items/items.jsonl"),
        checkpoint=CHECKPOINT,
    output:
        responses=directory(artifact("suite/responses")),
        manifest=artifact("suite/manifest.json"),
    log: artifact("suite/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("suite")


rule suite_score:
    """Score its responses."""
    input:
        cases=upstream("items/items.jsonl"),
        responses=upstream("suite/responses"),
    output:
        scores=artifact("suite_score/scores.jsonl"),
        manifest=artifact("suite_score/manifest.json"),
    log: artifact("suite_score/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("suite_score")
