"""Results as Markdown and as JSON, and their places in the manual."""

import os
import platform
import re
import subprocess
from pathlib import Path

from msgspec import Struct

from tests.benchmarks.model import Figure

_VERDICTS = {True: "met", False: "**missed**", None: ""}


class Result(Struct, frozen=True):
    table: str
    workload: str
    label: str
    unit: str
    figures: dict[str, Figure]
    cells: list[str]
    is_met: bool | None


def results_of(table, workload, measured):
    for row, figures in zip(workload.rows, measured, strict=True):
        compared = {side: figures[side] for side in table.sides}
        yield Result(table.name, workload.name, row.label, row.unit, compared, *table.judge(row, compared))


def markdown(table, results):
    """A table whose columns line up, so that it reads in a terminal too."""
    lines = [["Workload", "Name", *table.headings, "Result"]]
    lines += [[one.label, f"`{one.workload}`", *one.cells, _VERDICTS[one.is_met]] for one in results]
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    rows = [list(map(str.ljust, line, widths)) for line in zip(*columns, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def paste(page, name, text):
    """`page` with `text` between the comments `<!-- name -->` and `<!-- /name -->`."""
    before, opening, rest = page.partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise ValueError(f"the page has no place marked for {name!r}")
    return f"{before}{opening}\n\n{text}\n\n{closing}{after}"


def machine():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    git = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.split()[2]
    cores = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores" + (f" ({model[1]})" if model else "")
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return f"{cores} with {memory:.0f} GiB, Linux, {python} and Git {git}"
