"""Terminates a child's process group when this process exits."""

import os
import signal
import sys
from contextlib import suppress


def kill_group_on_close(read_descriptor: int, group_id: int) -> None:
    """Make Linux kill a process group when the write end of a pipe is closed.

    This also works if the parent gets SIGKILL, and if the model hangs while it holds the GIL.
    """
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(read_descriptor, fcntl.F_SETOWN, -group_id)
            fcntl.fcntl(read_descriptor, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(read_descriptor, fcntl.F_SETFL, os.O_ASYNC)
