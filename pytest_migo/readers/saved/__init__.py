"""Indexes saved output and matches its transcripts to cases."""
