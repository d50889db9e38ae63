"""Assigns uncached tasks to workers, and recovers from worker crashes and timeouts."""
