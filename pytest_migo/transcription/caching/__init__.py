"""The transcript cache, with its keys, locks and maintenance."""
