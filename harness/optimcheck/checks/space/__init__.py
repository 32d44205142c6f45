"""The space of inputs: its dimensions, each defined once, and points that cover their pairs."""
