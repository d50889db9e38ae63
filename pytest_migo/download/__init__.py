"""Downloads and caches the audio and subtitles of remote cases."""
