"""What the checks are written with: their registry, scenarios to start from, and assertions."""
