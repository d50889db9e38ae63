"""Runs workers on a Ray cluster. It is imported only under --migo-ray."""
