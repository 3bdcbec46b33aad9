"""The explorer: it runs the schedule of one seed after another, and shrinks those that fail.

Seeds are shared out among processes but their results are taken in order, so the answer does not depend on
how many there are.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, contextmanager

from msgspec import Struct

from radkit.analysis.checks import ERROR_CHECKS, Finding
from radkit.lab.errors import LabError, look_up
from radkit.lab.failure import Failure
from radkit.lab.random_schedules import draw
from radkit.lab.runs import run
from radkit.lab.simulator.truth import LAB_CHECKS
from radkit.lab.variants import FIXED, Variant, VariantLike, as_variant
from radkit.trace.words import counted

ANY = "any"
FAILING_CHECKS = (*ERROR_CHECKS, *LAB_CHECKS)
BATCH_SEEDS = 25
MOST_SHRUNK = 5
"""When the explorer goes on after a failure, only the first few are shrunk."""


class Exploration(Struct):
    variant: Variant
    check: str
    """What counted as a failure."""
    start: int
    explored: int = 0
    seconds: float = 0.0
    """Spent on the search, without the shrinking."""
    failures: list[Failure] = []

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def summary(self) -> str:
        what = "failure" if self.check == ANY else f"{self.check} failure"
        found = counted(len(self.failures), what) if self.failures else f"no {what}"
        return f"{counted(self.explored, 'seed')} on {self.variant.name} in {self.seconds:.1f} s: {found}."

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.failures[:MOST_SHRUNK]), self.summary])


def explore(
    variant: VariantLike = FIXED,
    seeds: int = 1000,
    *,
    start: int = 0,
    check: str | None = None,
    keep_going: bool = False,
    shrink: bool = True,
    jobs: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Exploration:
    """Try `seeds` seeds from `start` on, up to the first that fails unless told to `keep_going`.

    `check` names what counts as a failure, or is `"any"`. By default it is what the variant is known for,
    since a wrong session would otherwise always be found before the leak that it leads to. It has no bearing
    on the schedules. `jobs` is the number of processes, by default one for each core. `progress` is told how
    many more seeds are done.
    """
    code = as_variant(variant)
    check = check or code.symptom or ANY
    look_up(dict.fromkeys((ANY, *FAILING_CHECKS)), check, "check")
    if seeds < 1 or (jobs is not None and jobs < 1):
        raise LabError("there must be one seed and one job at least")

    exploration, began = Exploration(code, check, start), time.monotonic()
    search = _Search(code, check)
    with closing(_results(search, range(start, start + seeds), jobs or _cores())) as results:
        for batch, found in results:
            for seed, finding in found if keep_going else found[:1]:
                schedule = draw(seed)
                exploration.failures.append(Failure(code, seed, schedule, finding, len(schedule.steps)))
            stops = bool(found) and not keep_going
            done = found[0][0] + 1 - batch.start if stops else len(batch)
            exploration.explored += done
            if progress:
                progress(done)
            if stops:
                break
    exploration.seconds = time.monotonic() - began
    if shrink:
        exploration.failures[:MOST_SHRUNK] = map(Failure.shrunk, exploration.failures[:MOST_SHRUNK])
    return exploration


_Found = list[tuple[int, Finding]]


class _Search(Struct):
    variant: Variant
    check: str

    def __call__(self, batch: range) -> _Found:
        found = []
        for seed in batch:
            with _collected_afterwards():
                failures = self._failures(seed)
            found += [(seed, failure) for failure in failures if self.check in (ANY, failure.check)][:1]
        return found

    def _failures(self, seed: int) -> list[Finding]:
        try:
            return run(draw(seed).scenario, variant=self.variant, seed=seed).failures
        except LabError as error:
            raise LabError(f"seed {seed} could not be run to its end: {error}") from None


@contextmanager
def _collected_afterwards() -> Iterator[None]:
    """All of a run lives until its end and none of it after, so one pass of the collector then is enough."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if was_enabled:
            gc.enable()


def _results(search: _Search, seeds: range, jobs: int) -> Generator[tuple[range, _Found], None, None]:
    batches = (seeds[offset : offset + BATCH_SEEDS] for offset in range(0, len(seeds), BATCH_SEEDS))
    jobs = min(jobs, len(seeds) // BATCH_SEEDS)
    if jobs <= 1:
        yield from ((batch, search(batch)) for batch in batches)
        return

    # A forked process inherits the search, so a subclass from a notebook or a test need not be importable.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(jobs, context, initializer=_prepare, initargs=(search,))
    waiting: deque[tuple[range, Future[_Found]]] = deque()
    try:
        for batch in batches:
            waiting.append((batch, pool.submit(_search, batch)))
            if len(waiting) > 2 * jobs:
                oldest, future = waiting.popleft()
                yield oldest, future.result()
        yield from ((batch, future.result()) for batch, future in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


_search_of_this_process: _Search


def _prepare(search: _Search) -> None:
    global _search_of_this_process
    _search_of_this_process = search
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the pool.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool whose owner is killed would otherwise wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _search(batch: range) -> _Found:
    return _search_of_this_process(batch)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
