"""Threads, interruption, progress and global state."""

import io
import random
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import torch

import paragaussian as pg
from paragaussian.simulation import chunks
from paragaussian.simulation.chain import Chain


@pytest.fixture
def set_threads(monkeypatch):
    def set_both(count):
        monkeypatch.setenv("OMP_NUM_THREADS", str(count))
        torch.set_num_threads(count)

    before = torch.get_num_threads()
    yield set_both
    torch.set_num_threads(before)


@pytest.mark.parametrize("activation", ["relu", "linear", "tanh", "gelu", "silu", torch.sigmoid])
def test_the_number_of_threads_changes_nothing(activation, set_threads):
    net, K0 = pg.Network(65, 2, activation, bias_var=0.1), [[1, 0.3], [0.3, 2]]
    results = []
    for threads in (1, 3):
        set_threads(threads)
        m = pg.simulate(net, K0, 17_001)
        results.append([pg.sample(net, K0, 17_001), m.mean, m.cov, m.mean_se, m.cov_se])
    for first, second in zip(*results, strict=True):
        assert np.array_equal(first, second)


def test_chunks_run_side_by_side(set_threads):
    set_threads(3)
    meeting, order = threading.Barrier(3, timeout=60), []

    def job(chunk):
        meeting.wait()
        return chunk.first

    chunks.run_chunks(job, order.append, networks=6, largest=1, seed=0)
    assert order == list(range(6))


def test_no_global_state_changes():
    def state():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        generators = legacy, torch.get_rng_state().tolist(), random.getstate()
        return generators, torch.get_num_threads(), np.geterr(), threading.active_count()

    before = state()
    pg.simulate(pg.Network(8, 2, "tanh"), np.eye(2), 100)
    assert state() == before


def test_an_interrupt_stops_the_running_chunks(set_threads):
    set_threads(2)
    chain, finished = Chain(pg.Network(64, 10**5), np.eye(1)), []

    def job(chunk):
        if chunk.first:
            finished.append(sum(1 for _ in chain.walk(chunk)))

    def interrupt(_):
        raise KeyboardInterrupt

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        chunks.run_chunks(job, interrupt, networks=10**12, largest=1000, seed=0)
    assert not finished
    assert threading.active_count() == threads


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NotebookOutput(io.StringIO):
    parent_header = None


@pytest.mark.parametrize(
    ("stdout", "stderr", "patience", "static", "shown"),
    [
        (io.StringIO, Terminal, 0, "", [False, True]),
        (NotebookOutput, io.StringIO, 0, "", [True, False]),
        (io.StringIO, Terminal, 3600, "", [False, False]),
        (io.StringIO, io.StringIO, 0, "", [False, False]),
        (NotebookOutput, Terminal, 0, "1", [False, False]),
        (io.StringIO, Terminal, 0, "0", [False, True]),
    ],
)
def test_progress_shows_only_on_long_watched_runs(
    monkeypatch, stdout, stderr, patience, static, shown
):
    streams = stdout(), stderr()
    monkeypatch.setattr(sys, "stdout", streams[0])
    monkeypatch.setattr(sys, "stderr", streams[1])
    monkeypatch.setattr(chunks, "PATIENCE", patience)
    monkeypatch.setenv("PARAGAUSSIAN_STATIC", static)
    pg.sample(pg.Network(8, 2), 1.0, 100)
    assert [bool(stream.getvalue()) for stream in streams] == shown


def test_memory_does_not_grow_with_the_networks(set_threads):
    set_threads(2)
    tracemalloc.start()
    try:
        pg.simulate(pg.Network(64, 2), 1.0, 2**23)
        assert tracemalloc.get_traced_memory()[1] < 2**25  # the draws themselves are 2**27 bytes
    finally:
        tracemalloc.stop()
