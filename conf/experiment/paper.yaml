# @package _global_
# Both papers, whole. It needs GPUs.
name: paper
grid:
  - experiment=paper_rwku,paper_muse,paper_acc
resources: {gpu_gb: 80, disk_gb: 1000}
