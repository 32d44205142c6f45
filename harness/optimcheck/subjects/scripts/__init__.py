"""What reproducers are written with."""
