"""MLflow: a parent run for each part of an experiment, and a child for each job, logged as they go."""
