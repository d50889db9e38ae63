"""Audio decoding, encoding, chunking, degradation and quality estimation."""
