"""A variant is the node's code with some flaws in it. It runs in the simulator and on real sockets alike."""

from functools import cache
from typing import Self, TypeVar, cast

from msgspec import Struct

from radkit.lab import flaws
from radkit.lab.errors import LabError, look_up
from radkit.lab.flaws import Flaw
from radkit.node.wire import Wire
from radkit.protocol.service.service import Service

T = TypeVar("T")


def combine(base: type[T], *classes: type) -> type[T]:
    """One class that has the changes of all those `classes` that derive from `base`."""
    parents: tuple[type, ...] = tuple(dict.fromkeys(one for one in classes if base in one.__mro__[1:]))
    return cast(type[T], _child_of(parents) if parents else base)


@cache
def _child_of(parents: tuple[type, ...]) -> type:
    return parents[0] if len(parents) == 1 else type("".join(one.__name__ for one in parents), parents, {})


class Variant(Struct, frozen=True):
    name: str
    flaws: tuple[Flaw, ...] = ()
    symptom: str = ""
    """The check that it is known for failing, if there is one."""
    summary: str = ""

    @classmethod
    def of(cls, *flaws: Flaw) -> Self:
        """A variant made of your own subclasses of `Wire` and `Service`."""
        for flaw in flaws:
            # Any other class would change nothing, and the fixed code would pass in its name.
            if not (isinstance(flaw, type) and issubclass(flaw, Wire | Service)):
                raise LabError(f"a flaw is a subclass of Wire or Service, and {flaw!r} is not")
        return cls("+".join(flaw.__name__ for flaw in flaws) or "fixed", flaws)

    @property
    def is_named(self) -> bool:
        """Whether `as_variant` can make it from its name alone."""
        return all(part in VARIANTS for part in self.name.split("+"))

    @property
    def wire(self) -> type[Wire]:
        return combine(Wire, *self.flaws)

    @property
    def service(self) -> type[Service]:
        return combine(Service, *self.flaws)


VariantLike = str | Variant | Flaw
"""Whatever `as_variant` takes."""


def _single(name: str, flaw: Flaw, symptom: str = "") -> Variant:
    return Variant(name, (flaw,), symptom, flaw.__doc__ or "")


FIXED = Variant("fixed", summary="The node as it ships.")

VARIANTS = {
    variant.name: variant
    for variant in (
        FIXED,
        Variant(
            "leak-1",
            (flaws.DropFetch, flaws.StaleDirection),
            "marker-leak",
            "drop-fetch and stale-direction together.",
        ),
        Variant(
            "leak-2",
            (flaws.DropResult, flaws.StaleDirection),
            "marker-leak",
            "drop-result and stale-direction together, as in radicle-node 0.21.1.",
        ),
        Variant(
            "leaky",
            (flaws.DropFetch, flaws.DropResult, flaws.StaleDirection),
            "marker-leak",
            "leak-1 and leak-2 together.",
        ),
        Variant(
            "early-exits",
            (flaws.DropFetch, flaws.DropResult),
            summary="drop-fetch and drop-result together, which cancel still makes good.",
        ),
        _single("drop-fetch", flaws.DropFetch),
        _single("drop-result", flaws.DropResult),
        _single("stale-direction", flaws.StaleDirection, "session-mismatch"),
        _single("drop-task", flaws.DropTask, "marker-leak"),
        _single("forget-waiters", flaws.ForgetWaiters, "stranded-waiter"),
        _single("match-by-peer", flaws.MatchByPeer, "wrong-fetch-ended"),
    )
}


def as_variant(wanted: VariantLike) -> Variant:
    """From a name, several names joined by `+`, or a subclass of `Wire` or `Service`."""
    if isinstance(wanted, Variant):
        return wanted
    if not isinstance(wanted, str):
        return Variant.of(wanted)
    parts = [look_up(VARIANTS, name.strip(), "variant") for name in wanted.split("+")]
    if len(parts) == 1:
        return parts[0]
    name = "+".join(part.name for part in parts)
    return Variant(name, tuple(flaw for part in parts for flaw in part.flaws))
