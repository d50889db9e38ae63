"""The runners of the backends that support an `environment`."""
