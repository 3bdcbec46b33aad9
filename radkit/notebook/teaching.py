"""What the walkthroughs need besides pictures."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from radkit.lab.simulator.crypto import signer_named
from radkit.lab.simulator.disk import repo_id
from radkit.notebook.picture import Picture
from radkit.protocol.ids import NodeId, RepoId
from radkit.trace.bus import Bus
from radkit.trace.events.node import NodeStarted
from radkit.trace.events.service import NodeLearned, RepositoryKnown


class Workbench:
    """A place to run one layer on its own. Give the layer `tracer`, and a view the workbench.

    Its clock stands still. The ids that it makes up are shown by their names.
    """

    def __init__(self, alias: str = "laptop") -> None:
        self.bus = Bus(str(signer_named(alias).nid), size=None, clock=lambda: 0)
        self.tracer = self.bus.tracer("main")
        self.tracer.emit(NodeStarted(alias, "workbench"))

    def repos(self, *names: str) -> list[RepoId]:
        for name in names:
            self.tracer.emit(RepositoryKnown(name, public=True, namespaces=1, rid=str(repo_id(name))))
        return [repo_id(name) for name in names]

    def peers(self, *aliases: str) -> list[NodeId]:
        for alias in aliases:
            self.tracer.emit(NodeLearned(alias, timestamp=1, peer=str(signer_named(alias).nid)))
        return [signer_named(alias).nid for alias in aliases]


@contextmanager
def exercise(number: int) -> Iterator[None]:
    """Show whether the block's assertions hold. A failure does not stop the notebook."""
    from IPython.display import display

    picture = Picture()
    try:
        yield
    except Exception as error:
        is_hint = isinstance(error, AssertionError)
        picture.heading(f"Exercise {number}: not yet", tone="amber")
        for line in (str(error) if is_hint else f"{type(error).__name__}: {error}").splitlines():
            picture.paragraph(line.strip())
    else:
        picture.heading(f"Exercise {number}: solved", tone="green")
    display(picture)  # type: ignore[no-untyped-call]


def source_of(*things: Callable[..., Any]) -> Any:
    """The code of functions or classes as it is now, for a cell to show."""
    from IPython.display import Markdown

    code = "\n".join(textwrap.dedent(inspect.getsource(thing)) for thing in things)
    return Markdown(f"````python\n{code}````")  # type: ignore[no-untyped-call]
