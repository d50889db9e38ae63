"""The English rules of the `standard` normalizer."""
