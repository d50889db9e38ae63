"""One module for each family of file formats. `registry.READERS` lists their readers."""
