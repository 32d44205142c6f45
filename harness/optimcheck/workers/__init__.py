"""`optimcheck run`: pytest in a child process, watched by a parent that imports no torch.

The child's processes write a journal. If one dies, the parent reads in which case, and starts
a new child on the cells that remain.
"""
