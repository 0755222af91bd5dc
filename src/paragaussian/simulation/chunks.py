"""Running a job in chunks of networks, on every core, with the same result on any number."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np
from tqdm import tqdm

from ..arguments import whole_number
from ..limits import thread_count

PATIENCE = 2.0  # seconds before a progress bar appears


@dataclass(frozen=True)
class Chunk:
    """The networks from `first` to ``first + size``, and their own random numbers."""

    seed: int
    first: int
    size: int
    cancelled: Event

    def generator(self, *purpose: int) -> np.random.Generator:
        """Return a stream that is independent of every other seed's, chunk's and purpose's."""
        key = np.random.SeedSequence(self.seed, spawn_key=(self.first, *purpose))
        return np.random.Generator(np.random.SFC64(key))

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError


def run_chunks[Result](
    job: Callable[[Chunk], Result],
    collect: Callable[[Result], None],
    networks: int,
    largest: int,
    seed: int,
) -> None:
    """Run `job` on nearly equal chunks, and `collect` the results in order, a few held at a time.

    An error or Ctrl-C cancels the chunks that are still running.
    """
    cancelled = Event()
    chunks = _split(networks, largest, whole_number("seed", seed, least=0), cancelled)
    threads = thread_count()
    pending: deque[tuple[int, Future[Result]]] = deque()

    def collect_oldest() -> None:
        size, future = pending.popleft()
        collect(future.result())
        progress.update(size)

    # The jobs look for overflow themselves, and report it as an error.
    quiet_job = np.errstate(all="ignore")(job)
    with _progress_bar(networks) as progress, ThreadPoolExecutor(threads) as pool:
        try:
            for chunk in chunks:
                pending.append((chunk.size, pool.submit(quiet_job, chunk)))
                if len(pending) > threads:
                    collect_oldest()
            while pending:
                collect_oldest()
        finally:
            cancelled.set()


def _split(networks: int, largest: int, seed: int, cancelled: Event) -> Iterator[Chunk]:
    count = -(-networks // largest)
    for index in range(count):
        first, last = networks * index // count, networks * (index + 1) // count
        yield Chunk(seed, first, last - first, cancelled)


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # tqdm's monitor thread would outlive the call


def _progress_bar(networks: int) -> _Bar:
    """A bar for someone who is watching: in a live notebook or at a terminal."""
    notebook = hasattr(sys.stdout, "parent_header")
    watched = (notebook or sys.stderr.isatty()) and os.environ.get("PARAGAUSSIAN_STATIC") != "1"
    return _Bar(
        total=networks,
        unit=" networks",
        unit_scale=True,
        delay=PATIENCE,
        leave=False,
        file=sys.stdout if notebook else sys.stderr,
        disable=not watched,
    )
