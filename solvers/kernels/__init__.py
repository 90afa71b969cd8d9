"""Our own numerical code, and the passes that move and mask data around the vendors' code."""
