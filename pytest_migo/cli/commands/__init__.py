"""One module per `migo` command NAME, which defines the click command `run_NAME_command`."""
