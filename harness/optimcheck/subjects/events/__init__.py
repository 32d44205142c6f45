"""What can happen between two steps, one `Event` a file."""
