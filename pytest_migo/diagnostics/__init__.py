"""Analyses that explain scored results. No gate depends on them."""
