"""`python -m tests.benchmarks`, which `make bench` runs. docs/performance.md describes the method."""

import compileall
import os
import resource
import sys
import time
import traceback
from pathlib import Path

import click
import msgspec

import radkit
from tests.benchmarks import report
from tests.benchmarks.catalogue import DEFAULT, TABLES, choose
from tests.benchmarks.runner import measure, plan
from tests.benchmarks.stage import Stage

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Name the tables and their workloads.")
@click.option("--quick", is_flag=True, help="One round each, without the slow workloads.")
@click.option(
    "--history",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A Git repository for the rows about a real history, which are otherwise left out.",
)
@click.option("--json", "json_file", type=_FILE, help="Also write every sample to this file.")
@click.option(
    "--update", "page", type=_FILE, help="Replace each table that ran in full in this Markdown page."
)
def main(names, only_list, quick, history, json_file, page):
    """Measure radkit, beside the reference where there is one.

    NAMES are tables, workloads, TABLE/WORKLOAD or `all`. The exit status is 1 if a workload failed or had the
    wrong outcome. A missed target is only reported.
    """
    if only_list:
        for table in TABLES:
            click.echo(f"{table.name}: {' '.join(workload.name for workload in table.workloads)}")
        return
    if quick and page:
        raise click.UsageError("one round is too few to publish: leave out --quick or --update")
    try:
        chosen = choose(names or DEFAULT)
    except LookupError as error:
        raise click.UsageError(str(error)) from None

    load = f"The load average before the run was {os.getloadavg()[0]:.1f}."
    conditions = f"Measured on {report.machine()}. {load}"
    _prepare()
    measured, failed = _measure_all(plan(chosen), quick, history)
    results = [
        result
        for table, workload in chosen
        if workload in measured
        for result in report.results_of(table, workload, measured[workload])
    ]
    _print(results, conditions)
    if json_file:
        json_file.write_bytes(msgspec.json.encode({"conditions": conditions, "results": results}))
    if page:
        _update(page, results, load)
    if failed:
        raise click.ClickException(f"these workloads failed: {', '.join(failed)}")


def _prepare():
    """An installed package has its bytecode, and a thousand peers need as many descriptors on each side."""
    compileall.compile_dir(Path(radkit.__file__).parent, quiet=1)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16_384), most))


def _measure_all(planned, quick, history):
    measured, failed = {}, []
    for workload, sides in planned.items():
        if quick and workload.is_slow:
            print(f"{workload.name}: left out of a quick run", file=sys.stderr)
        elif workload.needs_history and history is None:
            print(f"{workload.name}: left out, as it needs --history", file=sys.stderr)
        else:
            began, rounds = time.monotonic(), 1 if quick else workload.rounds
            try:
                measured[workload] = measure(workload, sides, rounds, lambda side: Stage(side, history))
            except Exception:  # The other workloads are still worth their time.
                traceback.print_exc()
                failed.append(workload.name)
            print(f"{workload.name}: took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return measured, failed


def _by_table(results):
    for table in TABLES:
        if rows := [result for result in results if result.table == table.name]:
            yield table, rows


def _print(results, conditions):
    for table, rows in _by_table(results):
        click.echo(f"\n## {table.title}\n\n{report.markdown(table, rows)}")
    click.echo(f"\n{conditions}")


def _update(page, results, load):
    """Each table says how busy the machine was, since they need not all come from one run."""
    text = page.read_text(encoding="utf-8")
    for table, rows in _by_table(results):
        if len(rows) == sum(len(workload.rows) for workload in table.workloads):
            text = report.paste(text, table.name, f"{report.markdown(table, rows)}\n\n{load}")
            text = report.paste(text, "machine", f"Measured on {report.machine()}.")
        else:
            print(f"{table.name}: not all of it ran, so {page} keeps the table that it has", file=sys.stderr)
    page.write_text(text, encoding="utf-8")


main()
