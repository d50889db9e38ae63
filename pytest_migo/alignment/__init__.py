"""Aligns a reference with a hypothesis."""
