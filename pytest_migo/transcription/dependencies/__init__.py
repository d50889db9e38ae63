"""Finds and tracks the files of a model that has no checkpoint, such as `python:` or `command:`."""
