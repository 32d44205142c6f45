"""What a run found: its records, its report, the causes behind its findings, and the baseline."""
