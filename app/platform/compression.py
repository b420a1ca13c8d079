"""Quick compression, for what is written on every request."""

import threading

import zstandard


class _Compressor(threading.local):
    """One a thread: making one costs more than compressing a few readings."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=-1).compress


_own = _Compressor()


def compress(plain: bytes) -> bytes:
    return _own.compress(plain)
