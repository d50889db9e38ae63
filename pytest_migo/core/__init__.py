"""Value types and errors, without I/O."""
