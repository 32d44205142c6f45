"""Reports on a run. None of them imports torch."""
