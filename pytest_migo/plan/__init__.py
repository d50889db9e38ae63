"""Converts a YAML plan and the files that it references into a validated, frozen `Plan`."""
