"""The commands about the node's own repositories: listing, publishing and seeding them."""

from pathlib import Path
from typing import get_args

import click

from radkit.cli.options import home_option, json_option
from radkit.cli.output import print_json, print_line, print_table, print_warnings
from radkit.cli.parameters import RID, attach
from radkit.control.paths import suggest
from radkit.node.results import Repo
from radkit.protocol.ids import RepoId
from radkit.protocol.policy import Scope


@click.command()
@json_option
@home_option
def repos(as_json: bool, home: Path) -> None:
    """List the repositories that are stored or seeded."""
    found = attach(home).repos()
    if as_json:
        print_json(found)
    elif found:
        print_table([_row(repo) for repo in found], ["RID", "NAME", "SEEDED", "HEAD", "DESCRIPTION"])
    else:
        click.echo("No repositories. Try `radkit publish` or `radkit clone RID`.")


def _row(repo: Repo) -> list[object]:
    remark = repo.description
    if not repo.stored:
        remark = "(not fetched)"
    elif repo.problem:
        remark = f"(unreadable: {repo.problem})"
    elif not repo.public:
        remark = "(private: radkit does not announce, serve or fetch it)"
    return [repo.rid, repo.name, repo.scope or "no", str(repo.head or "")[:7], remark]


@click.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@click.option("--name", help="The project's name.  [default: the folder's]")
@click.option("--description", default="", help="One line about the project.")
@click.option("--default-branch", metavar="BRANCH", help="The branch that a clone checks out.")
@click.option(
    "--ref", "refs", metavar="NAME", multiple=True, help="A branch or tag to publish; may be repeated."
)
@click.option("--rid", type=RID, help="The repository to publish to.  [default: that of the remote `rad`]")
@click.option("--force", is_flag=True, help="Replace what was published, even if commits are lost by that.")
@json_option
@home_option
def publish(
    path: Path,
    name: str | None,
    description: str,
    default_branch: str | None,
    refs: tuple[str, ...],
    rid: RepoId | None,
    force: bool,
    as_json: bool,
    home: Path,
) -> None:
    """Publish a Git repository, or what is new in it.

    Without --ref, this publishes the branch that is checked out. It is public from then on: any node that
    reaches yours can copy it.
    """
    node = attach(home)
    published = node.publish(
        path,
        name=name,
        description=description,
        default_branch=default_branch,
        refs=refs,
        rid=rid,
        force=force,
    )
    print_warnings(published.warnings)
    if as_json:
        fields = {"rid": published.rid, "name": published.repo.name, "created": published.created}
        print_json(fields | {"refs": published.refs, "sigrefs": published.sigrefs.at})
        return
    verb = "Published" if published.created else "Updated" if published.updates else "Nothing new in"
    print_line(f"{verb} {published.repo.name}: {published.rid}")
    print_table([(f"  {ref}", str(tip)[:7]) for ref, tip in published.refs.items()])
    if node.nid not in published.repo.delegates:
        click.echo("This node is not a delegate, so that is its own fork. Clones get the delegates' work.")
    if not node.policies().is_seeded(published.rid):
        seed_it = suggest(f"seed {published.rid}", home)
        print_line(f"The repository is blocked, so no peer will hear of this until you run {seed_it}.")
    elif not node.is_running():
        print_line(f"No node is running. Peers will hear of this once you run {suggest('node', home)}.")


@click.command()
@click.argument("rid", type=RID)
@click.option(
    "--scope",
    type=click.Choice(get_args(Scope)),
    default="all",
    show_default=True,
    help="Whose work to copy: everyone's, or only that of delegates and followed nodes.",
)
@home_option
def seed(rid: RepoId, scope: Scope, home: Path) -> None:
    """Keep a repository up to date, and serve it to others."""
    node = attach(home)
    click.echo(f"{'Seeding' if node.seed(rid, scope) else 'Already seeding'} {rid} (scope {scope}).")
    if not node.is_running():
        print_line(f"No node is running. This takes effect once you run {suggest('node', home)}.")
    elif node.storage.open(rid) is None:
        fetch_now = suggest(f"fetch {rid}", home)
        print_line(f"The node will fetch it from a peer that has it. To do so now, run {fetch_now}.")


@click.command()
@click.argument("rid", type=RID)
@home_option
def unseed(rid: RepoId, home: Path) -> None:
    """Stop seeding a repository. Its copy stays in storage."""
    node = attach(home)
    changed = node.unseed(rid)
    if node.policies().is_seeded(rid):
        click.echo(f"{rid} is still seeded, because node.seedingPolicy in config.json allows everything.")
    else:
        click.echo(f"No longer seeding {rid}." if changed else f"{rid} was not seeded.")
