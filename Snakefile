# snakemake --cores 8 all --config hydra="experiment=rwku_cpu data.path=DIR"
#
# The rules say how each kind of job is made. Hydra's config says which jobs there are, and the plan names each after
# all that affects it, such as artifacts/stage2/npo-3fa9c1d27b04. That name is the wildcard `job`.
from sidedoor.pipeline.workflow import Workflow

plan = Workflow(config, workflow)

# artifact("stage2/adapter") is that file in the folder of any stage2 job.
artifact = plan.artifact
# upstream("stage2/adapter") is that file of each stage2 job that this job depends on, if there is any.
upstream = plan.upstream
# Every job runs with the Python that runs Snakemake. Create that environment once, and leave out `--sdm conda`.
ENVIRONMENT = f"{workflow.basedir}/environment.yml"


wildcard_constraints:
    job="[^/]+",


onstart:
    plan.start()


onsuccess:
    plan.succeed()


onerror:
    plan.fail()


localrules: all, publish, result_file


rule all:
    input: plan.result("report.html"), plan.marker


include: "workflow/rules/unlearning/data.smk"
include: "workflow/rules/unlearning/training.smk"
include: "workflow/rules/unlearning/evaluation.smk"
include: "workflow/rules/unlearning/results.smk"
include: "workflow/rules/compliance.smk"
include: "workflow/rules/results.smk"
