"""`--record`: turns as rows for `toolwire parse --jsonl`, appended to a private file."""

import asyncio
import json
import logging
import os
import stat
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from ..task import JsonObject

if sys.platform != "win32":
    import fcntl

log = logging.getLogger("toolwire")


class Recorder:
    """Raises OSError if the file cannot be opened. Workers may share one that was made before."""

    def __init__(self, path: str, *, keeps_prompts: bool = False) -> None:
        self.keeps_prompts = keeps_prompts
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._file = os.open(path, flags, 0o600)
        self._is_regular = stat.S_ISREG(os.fstat(self._file).st_mode)
        if self._is_regular:
            os.chmod(path, 0o600)
        self._thread = ThreadPoolExecutor(1)  # so that no stream waits for the disk
        self._is_failing = False

    def append(self, rows: Callable[[], list[JsonObject]]) -> Awaitable[None]:
        """Never fails. The rows are written even if nothing waits for that."""
        return asyncio.shield(asyncio.wrap_future(self._thread.submit(self._append, rows)))

    def _append(self, rows: Callable[[], list[JsonObject]]) -> None:
        try:
            lines = [json.dumps(row) + "\n" for row in rows()]  # ASCII, so safe for a terminal
            self._write("".join(lines).encode())
        except OSError as error:
            if not self._is_failing:
                log.warning("turns are not recorded for now: %s", error.strerror)
            self._is_failing = True
        except Exception:
            log.exception("a turn was not recorded")
        else:
            self._is_failing = False

    def _write(self, line: bytes) -> None:
        """All of it or none, while other workers wait."""
        if sys.platform != "win32":
            fcntl.lockf(self._file, fcntl.LOCK_EX)
        size = os.fstat(self._file).st_size
        try:
            if size:  # a process that was killed may have left half a row
                os.lseek(self._file, size - 1, os.SEEK_SET)
                line = line if os.read(self._file, 1) == b"\n" else b"\n" + line
            while line:
                line = line[os.write(self._file, line) :]
        except OSError:
            if self._is_regular:
                os.ftruncate(self._file, size)
            raise
        finally:
            if sys.platform != "win32":
                fcntl.lockf(self._file, fcntl.LOCK_UN)
