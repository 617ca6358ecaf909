"""From overrides to the configs of an experiment, through Hydra."""
