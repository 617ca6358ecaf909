# snakemake --cores 8 all --config hydra="experiment=rwku_cpu data.path=DIR"
from sidedoor.pipeline.workflow import Workflow

plan = Workflow(config)
plan.announce()


onstart:
    plan.start()


rule all:
    input: plan.published, plan.report


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/compliance.smk"
include: "workflow/rules/results.smk"
