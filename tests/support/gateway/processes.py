"""For tests that watch the gateway's other processes. A helper imports this, so it is light."""

import os
import time


def work(pid_file, *arguments):
    """Say which process this is, and take far longer than a test waits."""
    pid_file.with_suffix(".part").write_text(str(os.getpid()))
    pid_file.with_suffix(".part").rename(pid_file)
    time.sleep(120)


def spin(seconds):
    """Use so much CPU time."""
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(10_000))
    return seconds


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
