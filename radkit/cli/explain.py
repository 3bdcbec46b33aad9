"""`radkit explain`."""

import shlex
from pathlib import Path

import click

from radkit.cli.options import home_option, json_option, log_option, sources_argument
from radkit.cli.output import print_json, print_report
from radkit.control.paths import default_home, radicle_home

_COLOURS = {True: "green", False: "red", None: "yellow"}


@click.command()
@sources_argument
@click.option("--repo", metavar="RID", help="Its id, the start of that, or its name.  [default: every one]")
@click.option("--node", metavar="NID", help="In a trace of several nodes, the one to ask, by id or alias.")
@log_option
@home_option
@json_option
def explain(
    sources: tuple[str, ...], repo: str | None, node: str | None, log: Path | None, home: Path, as_json: bool
) -> None:
    """Say why a repository is, or is not, up to date.

    SOURCE is the home of a running node, a trace file or a log of the reference node; several are merged. The
    default is the running radkit node, or else the running reference node. Nothing is changed.
    """
    from radkit.analysis.explain import explain as explain_model
    from radkit.analysis.history import History
    from radkit.analysis.sources import open_source

    with History(open_source(*sources, home=home, log=log)) as history:
        model, now, source = history.catch_up().model, history.now, history.source.about
    explanations = explain_model(model, repo, node, now)
    if as_json:
        print_json({"explanations": explanations, "source": source})
        return
    for explanation in explanations:
        print_report(explanation.lines(), _COLOURS[explanation.up_to_date])
        click.echo()
    nothing = "" if explanations else ", which shows no repository"
    notes = [*source.blind]
    if source.home and any("`rad" in explanation.remedy for explanation in explanations):
        notes += _how_to_address(Path(source.home), is_radkit=source.kind == "node")
    print_report([f"From {source.title}{nothing}.", *(f"Note: {line}" for line in notes)])


def _how_to_address(home: Path, is_radkit: bool) -> list[str]:
    """Typed as it stands, a remedy would go to the default home, which may be another node's."""
    if home == (default_home() if is_radkit else radicle_home()):
        return []
    quoted = shlex.quote(str(home))
    how = f"add `--home {quoted}`" if is_radkit else f"set `RAD_HOME={quoted}`"
    return [f"To run a remedy on this node, {how}."]
