"""From what a user names to results: targets, the plan, and running one cell."""
