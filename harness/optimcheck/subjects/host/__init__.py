"""The machine and the torch that an optimizer runs on."""
