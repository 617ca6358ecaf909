"""Running any study's jobs: configs, addresses, resources, publishing and tracking."""
