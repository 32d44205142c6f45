"""The commands that do more than run the checks: `replay`, `audit` and `init`."""
