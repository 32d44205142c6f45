"""The ways to make a step other than a plain one, one `StepMode` a file."""
