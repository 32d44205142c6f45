"""`check_setup`: whether a live optimizer, scheduler and average meet a fault."""
