"""Measurements and thresholds become gate results. No I/O and no message text."""
