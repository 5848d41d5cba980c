"""Tells live users of a store from dead ones: each holds a file lock, which the system frees when its process dies."""

from __future__ import annotations

import os
from pathlib import Path

from filelock import FileLock, Timeout


class Holder:
    """One open store. With no `folder`, the store is in memory and there can be no other."""

    def __init__(self, folder: Path | None) -> None:
        self.name = os.urandom(8).hex()
        self._folder = folder
        self._lock = None
        if folder:
            folder.mkdir(mode=0o700, exist_ok=True)
            self._lock = FileLock(folder / self.name, thread_local=False)
            self._lock.acquire()
            for left in folder.iterdir():
                self.is_alive(left.name)

    def is_alive(self, name: str) -> bool:
        """Also clears away the file of a dead holder."""
        if name == self.name or not self._folder:
            return True
        try:
            with FileLock(self._folder / name, blocking=False):
                pass
        except Timeout:
            return True
        (self._folder / name).unlink(missing_ok=True)
        return False

    def leave(self) -> None:
        if self._lock:
            self._lock.release()
            Path(self._lock.lock_file).unlink(missing_ok=True)
