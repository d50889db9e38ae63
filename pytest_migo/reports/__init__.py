"""Renders `Results` as terminal output, report files and alerts."""
