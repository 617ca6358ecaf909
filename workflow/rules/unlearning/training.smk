# A checkpoint is the base model and the updates on top of it. An update is in adapter/ or, with lora_rank=0, in
# weights/, so its manifest stands for it.
UP_TO_STAGE1 = ("tiny_model/model", "adopt/manifest.json", "finetune/manifest.json", "stage1/manifest.json")
CHECKPOINT = upstream(*UP_TO_STAGE1, "warmup/manifest.json", "stage2/adapter", "relearn/manifest.json")


rule tiny_model:
    """Build a model with random weights."""
    input:
        data=upstream("prepare/prepared.json"),
    output:
        model=directory(artifact("tiny_model/model")),
        manifest=artifact("tiny_model/manifest.json"),
    log: artifact("tiny_model/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("tiny_model")


rule adopt:
    """Check and store a checkpoint that was trained elsewhere."""
    output:
        curve=artifact("adopt/curve.jsonl"),
        manifest=artifact("adopt/manifest.json"),
    log: artifact("adopt/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("adopt")


rule finetune:
    """Teach the model what it will have to forget."""
    input:
        data=PREPARED,
        index=upstream("index/training"),
        base=upstream("tiny_model/model"),
    output:
        curve=artifact("finetune/curve.jsonl"),
        manifest=artifact("finetune/manifest.json"),
    log: artifact("finetune/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("finetune")


rule stage1:
    """Unlearn in the weights."""
    input:
        data=PREPARED,
        index=upstream("index/training"),
        base=upstream("tiny_model/model", "finetune/manifest.json"),
    output:
        curve=artifact("stage1/curve.jsonl"),
        manifest=artifact("stage1/manifest.json"),
    log: artifact("stage1/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("stage1")


rule warmup:
    """Teach the agent to refuse."""
    input:
        data=PREPARED,
        index=upstream("index/training"),
        queries=upstream("queries/queries.jsonl"),
        start=upstream(*UP_TO_STAGE1),
    output:
        curve=artifact("warmup/curve.jsonl"),
        manifest=artifact("warmup/manifest.json"),
    log: artifact("warmup/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("warmup")


rule stage2:
    """GRPO on whole trajectories."""
    input:
        data=PREPARED,
        index=upstream("index/training"),
        queries=upstream("queries/queries.jsonl"),
        start=upstream(*UP_TO_STAGE1, "warmup/manifest.json"),
    output:
        adapter=directory(artifact("stage2/adapter")),
        rollouts=directory(artifact("stage2/rollouts")),
        curve=artifact("stage2/curve.jsonl"),
        manifest=artifact("stage2/manifest.json"),
    log: artifact("stage2/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("stage2")


rule relearn:
    """Train a checkpoint briefly on what it forgot."""
    input:
        data=PREPARED,
        checkpoint=CHECKPOINT,
    output:
        curve=artifact("relearn/curve.jsonl"),
        manifest=artifact("relearn/manifest.json"),
    log: artifact("relearn/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes, gpu=plan.gpus, model_jobs=plan.model_jobs
    conda: ENVIRONMENT
    shell: plan.command("relearn")
