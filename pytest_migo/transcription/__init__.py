"""Runs models on audio and caches their transcripts."""
