"""Detects incorrect references. The entry point is `suspects.find_suspect_references`."""
