"""Builds the execution plan and runs it. The only package that imports all stages."""
