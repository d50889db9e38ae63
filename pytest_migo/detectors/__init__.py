"""Detects hallucinations, taboo words and keywords in an alignment."""
