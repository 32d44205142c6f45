"""The kinds of parameter other than a plain tensor, one `ParameterKind` a file."""
