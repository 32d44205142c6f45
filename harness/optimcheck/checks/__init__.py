"""The checks, one a file, in a folder for each topic. `shared` and `space` hold no check."""
