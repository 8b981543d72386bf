"""Tells a caller how far an ingest has come."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from passk import _native

_INTERVAL_SECONDS = 0.1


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
