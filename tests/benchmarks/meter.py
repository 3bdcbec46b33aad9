"""Time and memory of other processes, as Linux accounts for them."""

import os
import select
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from msgspec import Struct

from tests.benchmarks.model import OutcomeError, Sample

WRITE_BEHIND = 0.3
"""Seconds after which radkit has begun to write what it has learnt. That time must count against it."""

_TICK = 1 / os.sysconf("SC_CLK_TCK")
_STILL = 0.03


def cpu_time(pid):
    """Of all of a process's threads, and of the children that it has waited for."""
    clock = ~pid << 3 | 2  # What clock_getcpuclockid(3) returns, which Python does not wrap.
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return time.clock_gettime(clock) + (int(fields[13]) + int(fields[14])) * _TICK


def peak_memory(pid):
    """In bytes, or 0 once the process has exited. `wait4` would count in what we held when we forked."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) << 10 if found else 0


def _has_children(pid):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if (thread / "children").read_text():
                return True
    return False


def settle(*hosts, timeout=120):
    """Wait until the nodes have nothing left to do, so that none works on into another's measurement."""
    pids = [host.process.pid for host in hosts]
    deadline, before = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        now = sum(map(cpu_time, pids))
        if before is not None and now - before < _STILL / 50 and not any(map(_has_children, pids)):
            return
        before = now
        time.sleep(_STILL)
    raise OutcomeError(f"{hosts} were still busy after {timeout} s")


class Stopwatch:
    """Times steps of some nodes' work, and counts their CPU time from now until they are at rest again."""

    def __init__(self, *hosts):
        settle(*hosts)
        self.laps = []
        self._hosts = hosts
        self._cpu_before = self._cpu()

    @contextmanager
    def lap(self):
        began = time.perf_counter()
        yield
        self.laps.append(time.perf_counter() - began)

    def sample(self):
        """The median lap, and the CPU time for each."""
        time.sleep(WRITE_BEHIND)
        settle(*self._hosts)
        return Sample(median(self.laps), (self._cpu() - self._cpu_before) / len(self.laps))

    def _cpu(self):
        return sum(cpu_time(host.process.pid) for host in self._hosts)


class Finished(Struct, frozen=True):
    time: Sample
    memory: Sample
    output: str


def run_program(command, *, status=0, timeout=300, **options):
    """Run a program to its end, which must be with `status`."""
    with tempfile.TemporaryFile() as output:
        began, peak = time.perf_counter(), 0
        arguments = [str(part) for part in command]
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
        exited = os.pidfd_open(process.pid)
        try:
            while not select.select([exited], [], [], 0.005)[0] and time.perf_counter() < began + timeout:
                peak = max(peak, peak_memory(process.pid))
            elapsed, cpu = time.perf_counter() - began, cpu_time(process.pid)
        finally:
            os.close(exited)
            process.kill()
            process.wait()
        output.seek(0)
        text = output.read().decode(errors="replace")
    if process.returncode != status:
        raise OutcomeError(f"{' '.join(arguments)} exited with status {process.returncode}:\n{text[-2000:]}")
    return Finished(Sample(elapsed, cpu), Sample(peak), text)
