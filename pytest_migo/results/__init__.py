"""The stored formats (`results.json` and the history), and the in-memory store of a run."""
