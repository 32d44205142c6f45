"""The optimizer under test: building it, feeding it, stepping it and reading it.

Whatever is done to it stands beside the source text that does the same in a script.
"""
