"""Parses and cleans subtitle cues."""
