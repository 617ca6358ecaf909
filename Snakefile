# snakemake --cores 8 all --config hydra="experiment=rwku_cpu data.path=DIR"
from sidedoor.pipeline.workflow import Workflow

plan = Workflow(config, workflow)
plan.announce()


onstart:
    plan.start()


# MLflow's database is only ever opened on the host that runs Snakemake.
localrules: all, track, publish


rule all:
    input: plan.published, plan.report


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/robustness.smk"
include: "workflow/rules/compliance.smk"
include: "workflow/rules/results.smk"
