"""Repairs: each undoes one known defect, and nothing else, around torch's own method.

A case that shows a known defect is run again with its repair, and must then be right. So a repair
states the wrong result, and mends only what equals that. Where it can, it keeps the conditions that
bring the defect out, so that another fault under the same conditions still shows.

A repair is given the optimizer, and the call that it wraps. Scripts quote it, and the defects page
shows its docstring. It has only the methods of tensors, since the database imports no torch.
"""
