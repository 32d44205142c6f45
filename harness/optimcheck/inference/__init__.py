"""Classes that have no entry: making one from the signature and from trial runs."""
