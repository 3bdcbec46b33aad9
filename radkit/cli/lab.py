"""`radkit lab`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from radkit.cli.options import FILE, json_option
from radkit.cli.output import describe_error, print_json, print_report, print_table

if TYPE_CHECKING:
    from radkit.lab.explorer import Exploration
    from radkit.lab.scenarios import Scenario

EXIT_FAILED = 1

_seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    metavar="N",
    help="Decides the latencies.  [default: 0]",
)
_variant_option = click.option(
    "--variant", metavar="NAME", help="The code to run: a name from `lab list`, or several joined by +."
)


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option("--twin", is_flag=True, help="Run the fixed code beside it, and show where they part."),
        click.option("--trace", type=FILE, metavar="FILE", help="Save the trace."),
        _seed_option,
        _variant_option,
        click.option("--fixed", is_flag=True, help="Run the node as it ships."),
    ):
        command = option(command)
    return command


class _Lab(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """A wrong name or a failed write exits 2, so that a script cannot take it for a failed check."""
        from radkit.lab.errors import LabError

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LabError, OSError) as error:
            raise click.UsageError(describe_error(error)) from None


@click.group(cls=_Lab)
def lab() -> None:
    """Reproduce races in a simulator, and search for new ones.

    The simulator runs the node's own reactor, service and fetcher on a virtual clock. The same seed gives the
    same trace, byte for byte.
    """


@lab.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the scenarios and the variants."""
    from radkit.lab import SCENARIOS, VARIANTS

    scenarios = [
        {"name": one.name, "variant": one.variant, "summary": one.summary} for one in SCENARIOS.values()
    ]
    variants = [
        {"name": one.name, "symptom": one.symptom, "summary": one.summary} for one in VARIANTS.values()
    ]
    if as_json:
        print_json({"scenarios": scenarios, "variants": variants})
        return
    print_table([list(row.values()) for row in scenarios], ["SCENARIO", "RUNS ON", "WHAT HAPPENS"])
    click.echo()
    print_table(
        [[text or "-" for text in row.values()] for row in variants], ["VARIANT", "FAILS", "WHAT IT IS"]
    )


@lab.command()
@click.argument("scenario")
@_run_options
def run(scenario: str, **options: Any) -> None:
    """Run a scenario, and judge it.

    SCENARIO is a name from `radkit lab list`, such as leak-2. Exits 1 if a check fails.
    """
    from radkit.lab.scenarios import as_scenario

    chosen = as_scenario(scenario)
    _play(chosen, [f"{chosen.name}: {chosen.summary}"], **options)


@lab.command()
@click.argument("schedule")
@_run_options
def replay(schedule: str, **options: Any) -> None:
    """Run a schedule that `explore` printed, or one of your own.

    SCHEDULE is like 'a>b; 100 publish b notes; 25 reset a b': who keeps a connection to whom, and then each
    step with the milliseconds before it. Exits 1 if a check fails.
    """
    from radkit.lab import Schedule

    parsed = Schedule.parse(schedule)
    _play(parsed.scenario, list(parsed.lines()), **options)


def _play(
    scenario: "Scenario",
    title: list[str],
    fixed: bool,
    variant: str | None,
    seed: int,
    trace: Path | None,
    twin: bool,
    as_json: bool,
) -> None:
    from radkit import lab
    from radkit.lab.highlights import highlights

    # `--fixed` wins, so that it can be added to the command that `explore` prints.
    code = "fixed" if fixed else variant
    outcome = lab.run(scenario, variant=code, seed=seed)
    pair = lab.twins(scenario, variant=code, seed=seed) if twin else None
    if trace:
        outcome.save(trace)
    if as_json:
        parting = (
            {"twin": {"common": len(pair.common), "leaky": pair.leaky, "fixed": pair.fixed}} if pair else {}
        )
        print_json(
            outcome.header.settings | {"seed": seed, "ok": outcome.ok, "findings": outcome.failures} | parting
        )
    else:
        print_report(title)
        print_report(pair.lines() if pair else highlights(outcome))
        for failure in outcome.failures:
            print_report(failure.lines(), "red")
        if outcome.ok:
            print_report(["Clean: no check failed, and the nodes converged."], "green")
    if not outcome.ok:
        sys.exit(EXIT_FAILED)


@lab.command()
@click.option("--leaky", is_flag=True, help="Explore the code with both leaks. Short for --variant leaky.")
@_variant_option
@click.option(
    "--seeds", type=click.IntRange(1, 10**12), default=1000, metavar="N", help="How many.  [default: 1000]"
)
@click.option(
    "--start", type=click.IntRange(0, 2**62), default=0, metavar="S", help="The first seed.  [default: 0]"
)
@click.option(
    "--check",
    metavar="NAME",
    help="What counts as a failure.  [default: the check that the variant is known to fail, else any]",
)
@click.option("--keep-going", is_flag=True, help="Do not stop at the first failure.")
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes.  [default: one for each core]"
)
@click.option("--pytest", "tests", type=FILE, metavar="FILE", help="Write the failures as a test file.")
@click.option("--trace", type=FILE, metavar="FILE", help="Save the trace of the first failure.")
@json_option
def explore(
    leaky: bool, variant: str | None, tests: Path | None, trace: Path | None, as_json: bool, **options: Any
) -> None:
    """Search random fault schedules for a failure, and shrink it.

    Exits 1 if one is found.
    """
    from radkit import lab
    from radkit.lab.failure import pytest_file

    if leaky and variant:
        raise click.UsageError("--leaky and --variant both choose the code: give one of them")
    hidden = not sys.stderr.isatty()
    bar: Any = click.progressbar(
        length=options["seeds"], label="Seeds", show_pos=True, file=sys.stderr, hidden=hidden
    )
    with bar:
        exploration = lab.explore("leaky" if leaky else variant or "fixed", progress=bar.update, **options)

    if as_json:
        print_json(_as_json(exploration))
    else:
        _print_exploration(exploration)
    if exploration.failures:
        if tests:
            tests.write_text(pytest_file(exploration.failures), encoding="utf-8")
        if trace:
            exploration.failures[0].replay().save(trace)
        sys.exit(EXIT_FAILED)


def _print_exploration(exploration: "Exploration") -> None:
    from radkit.lab.explorer import MOST_SHRUNK

    for failure in exploration.failures[:MOST_SHRUNK]:
        print_report(failure.lines())
        print_report(failure.finding.lines(), "red")
        click.echo(f"Replay it:\n  {failure.command}\n")
    if others := exploration.failures[MOST_SHRUNK:]:
        click.echo(f"These seeds fail too: {' '.join(str(failure.seed) for failure in others)}")
    print_report([exploration.summary], "green" if exploration.ok else "red")


def _as_json(exploration: "Exploration") -> dict[str, object]:
    failures = [
        {
            "seed": failure.seed,
            "check": failure.finding.check,
            "schedule": str(failure.schedule),
            "steps": [step.words for step in failure.schedule.steps],
            "finding": failure.finding,
            "replay": failure.command,
        }
        for failure in exploration.failures
    ]
    return {
        "variant": exploration.variant.name,
        "check": exploration.check,
        "start": exploration.start,
        "explored": exploration.explored,
        "seconds": round(exploration.seconds, 3),
        "ok": exploration.ok,
        "failures": failures,
    }


@lab.command()
@click.option("--variant", "variants", multiple=True, metavar="NAME", help="A column. May be repeated.")
@_seed_option
@json_option
def races(variants: tuple[str, ...], seed: int, as_json: bool) -> None:
    """Slide a reset through a fetch, and show where it leaks.

    There is a line for each reactor turn of the fetch, and a column for each variant.
    """
    from radkit.lab.races import DEFAULT_VARIANTS, race_map

    found = race_map(variants or DEFAULT_VARIANTS, seed)
    if as_json:
        print_json(
            {"positions": found.positions, "variants": {row.variant.name: row.cells for row in found.rows}}
        )
    else:
        heading, *lines = found.table()
        print_table(lines, [text.upper() for text in heading])
