# sidedoor run --profile slurm experiment=paper
# For a partition or an account, copy this folder and add slurm_partition and slurm_account to default-resources.
executor: slurm
jobs: 64
local-cores: 2
# A node's files can take a while to show on the submit host.
latency-wait: 120
# A job that runs out of time goes on from its last checkpoint.
retries: 2
keep-going: true
# A job's processes share one machine.
default-resources: [nodes=1]
