import os
import time

from app.doors.worker import fitters

KEPT = []


def fit_that_loads_libraries(_settings, _model):
    if not KEPT:
        KEPT.append(b"x" * 170_000_000)  # about what scikit-learn and a fit add
    time.sleep(1.1)  # loky looks at a child's memory once a second
    return os.getpid()


def test_the_next_fit_finds_the_child_still_running(monkeypatch):
    monkeypatch.setattr(fitters, "_fit", fit_that_loads_libraries)
    pool = fitters.Fitters(None)
    first, second = (pool.fit(None, lambda _seconds: None) for _ in range(2))
    pool._idle.pop().shutdown()
    assert first == second
