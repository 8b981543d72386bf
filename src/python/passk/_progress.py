"""Tells a caller how far an ingest or a grading has come."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from passk import _native

_INTERVAL_SECONDS = 0.1

_Result = TypeVar("_Result")


@contextmanager
def reporting_to(callback: Callable[[int, int], object] | None) -> Iterator[_native.Progress]:
    """Call back with the bytes read and the bytes in all: from a thread while the block runs, and once at its end."""
    progress = _native.Progress()
    if callback is None:
        yield progress
        return
    if not callable(callback):
        raise TypeError(f"progress must be a function of the bytes read and the bytes in all, not {callback!r}")

    ended = threading.Event()

    def report_until_ended() -> None:
        while not ended.wait(_INTERVAL_SECONDS):
            callback(*progress.bytes())

    reporter = threading.Thread(target=report_until_ended, daemon=True)
    reporter.start()
    try:
        yield progress
    finally:
        ended.set()
        reporter.join()
    callback(*progress.bytes())


def run_job(
    job: Callable[[_native.JobProgress], _Result], callback: Callable[[str, int, int], object] | None
) -> _Result:
    """Run a job in another thread, so that this one can call back, and can stop it on Ctrl-C."""
    if callback is not None and not callable(callback):
        raise TypeError(f"progress must be a function of the stage, the items done and all items, not {callback!r}")

    progress = _native.JobProgress()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job, progress)
        try:
            is_running = True
            while is_running:
                is_running = bool(wait([running], _INTERVAL_SECONDS).not_done)
                if callback is not None and progress.state()[0]:
                    callback(*progress.state())
        finally:
            progress.stop()
        return running.result()
