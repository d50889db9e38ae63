"""Creates and inspects the virtual environments in which models run."""
