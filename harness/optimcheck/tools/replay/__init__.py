"""From a case's id to its steps on the screen, and to a short script in plain torch."""
