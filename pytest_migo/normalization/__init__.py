"""Converts text to normalized tokens with offsets."""
