"""The code that runs in a worker: a child process that holds one copy of a model.

The worker's interpreter can belong to the model's own environment. This package must therefore
run on Python 3.10, and import only the standard library, NumPy, the model's toolkit, and the
modules that `per-file-target-version` in pyproject.toml lists with it.
"""
