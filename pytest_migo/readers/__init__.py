"""Parses manifests, subtitles and saved transcripts into records."""
