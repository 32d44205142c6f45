"""The baseline: a TOML file of the faults that its owner knows of, and does not want red."""
