"""The studies, and the jobs in which each describes its work to the pipeline."""
