"""`radkit doctor`."""

from pathlib import Path

import click

from radkit.cli.options import home_option, json_option, log_option, sources_argument
from radkit.cli.output import describe_error, print_json, print_report
from radkit.protocol.errors import RadkitError

EXIT_CODES = {"healthy": 0, "findings": 1, "unknown": 2}
_COLOURS = {"healthy": "green", "findings": "red", "unknown": "yellow", "error": "red", "warning": "yellow"}


@click.command()
@sources_argument
@click.option("--healed", is_flag=True, help="Also list the leaks that have since been cleared.")
@log_option
@home_option
@json_option
def doctor(sources: tuple[str, ...], healed: bool, log: Path | None, home: Path, as_json: bool) -> None:
    """Check a node or a trace for leaks and other faults.

    SOURCE is the home of a running node, a trace file or a log of the reference node; several are merged. The
    default is the running radkit node, or else the running reference node. Nothing is changed.

    Exits with 0 if all is healthy, 1 if there are findings, and 2 if it cannot tell.
    """
    from radkit.analysis.diagnosis import diagnose
    from radkit.analysis.history import History
    from radkit.analysis.sources import open_source

    try:
        with History(open_source(*sources, home=home, log=log)) as history:
            diagnosis = diagnose(history.catch_up(), healed)
            names, several = history.names, len(history.model.nodes) > 1
    except (RadkitError, OSError) as error:
        if as_json:
            print_json({"verdict": "unknown", "summary": describe_error(error), "findings": []})
        click.echo(f"Error: {describe_error(error)}", err=True)
        raise SystemExit(EXIT_CODES["unknown"]) from None

    if as_json:
        print_json(diagnosis)
    else:
        for finding in diagnosis.findings:
            heading, *details = finding.lines()
            where = f"{names.alias(finding.node)}: " if several else ""
            print_report([where + heading, *details], None if finding.healed else _COLOURS[finding.severity])
            click.echo()
        blind = [f"Note: {sentence}" for sentence in diagnosis.source.blind]
        print_report([f"{diagnosis.source.title}: {diagnosis.summary}", *blind], _COLOURS[diagnosis.verdict])
    raise SystemExit(EXIT_CODES[diagnosis.verdict])
