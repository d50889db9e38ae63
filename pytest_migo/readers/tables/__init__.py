"""Interprets the columns and cells of rows, from any tabular format."""
