"""The metrics, one in each file, and the case results on which they are measured."""
