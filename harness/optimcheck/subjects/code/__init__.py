"""Reading an optimizer's signature and source."""
