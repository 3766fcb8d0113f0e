"""A table of runs into a comparison's document. No Django and no I/O."""
