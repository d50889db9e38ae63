"""Helpers for files, hashes, HTTP, retries, threads and redaction."""
