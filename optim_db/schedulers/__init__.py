"""The entries of torch's schedulers."""

from . import compound, cyclic, decaying, plateau

SCHEDULERS = (*decaying.ENTRIES, *cyclic.ENTRIES, *compound.ENTRIES, plateau.ENTRY)
