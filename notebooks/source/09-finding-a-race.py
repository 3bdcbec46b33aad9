# %% [markdown]
"""
# 9. Finding and shrinking a race

**How would you find these leaks if nobody had told you the steps?**

A race is a bug that needs things to happen in a certain order. On a real network you wait for that order to
turn up. In the simulator one number, the *random seed*, decides everything, so we can try orders by the
hundred and have any of them again.

## One fault, at every moment

The simplest search takes one fault and slides it through a fetch, a reactor turn at a time. Each run starts
with the three steps that turn a direction stale. `early-exits` has both of the early exits, but sound
sessions. `leak-1` and `leak-2` have one exit each, and the stale direction.

> **Predict.** Is there a moment at which a reset causes both leaks? Is there one at which it causes neither?
"""

# %%
from radkit.lab import Variant, explore, race_map, run
from radkit.notebook import exercise, markers, sequence

races = race_map()

fixed, exits, one, two = (
    {at for at, cell in enumerate(row.cells) if cell.verdict == "leaks"} for row in races.rows
)
assert not fixed and not exits
assert max(one) + 1 == min(two) and max(two) == len(races.positions) - 2
races

# %% [markdown]
"""
The two windows meet at the moment when the task is handed to a worker, and between them they cover the whole
fetch. These races are not narrow. What is rare is the stale direction that has to come first.

Any cell can be run again:
"""

# %%
markers(races.replay("leak-2", max(two)))

# %% [markdown]
"""
## Many faults, at random

That search knew what to look for. The *explorer* does not. For each seed it draws a **schedule**: commits,
commands, resets, stalls and restarts on three nodes. It plays it, lets the workers finish, and runs the same
checks as `radkit doctor`.

Few schedules leak. We start at seed 100 to keep this short; try 0, or 1000.
"""

# %%
search = explore("leak-2", seeds=1000, start=100, shrink=False, jobs=1)
found = search.failures[0]

assert found.finding.cause == "leak-2"
print(*found.lines(), sep="\n")

# %% [markdown]
"""
That is a true bug report, and a useless one. Most of those steps have nothing to do with it.

## Shrinking

The shrinker takes steps away, and keeps each change after which the run still fails in the same way.

> **Predict.** How many steps will be left? Will they be the ones of notebook 8?
"""

# %%
small = found.shrunk()

assert len(small.schedule.steps) < len(found.schedule.steps)
print(*small.lines(), sep="\n")

# %% [markdown]
"""
The steps differ from ours, but the plot is the same: a session keeps an old direction, a fetch starts, and
the end of its connection is ignored. Here is the victim's side of it.
"""

# %%
replay = small.replay().trace
victim = replay.filter(lambda event: event.node == small.finding.node)

assert victim.filter("event=service.declined what=disconnect")
sequence(victim, gossip=False, last=30).scrub()

# %% [markdown]
"""
Every step is needed, and the node as it ships passes the very same schedule:
"""

# %%
from radkit.lab.schedule import Schedule

links, steps = small.schedule.links, small.schedule.steps
for index in range(len(steps)):
    fewer = Schedule(links, steps[:index] + steps[index + 1 :])
    assert not run(fewer.scenario, variant="leak-2", seed=small.seed).leaked

assert small.replay(fixed=True).ok
small.replay(fixed=True)

# %% [markdown]
"""
## Keeping it

A shrunk failure can write itself out as a test, which fails for as long as the bug is there. A *scenario* is
a generator: it acts on the simulation, and yields how long to wait, or for what event.
"""

# %%
print(small.pytest())

# %% [markdown]
"""
## What to remember

- Pure logic, with its clock, sockets and randomness passed in, can be run in any order that you like.
- **Explore** to find a failure, **shrink** to understand it, and keep it as a **test**.
- Finding nothing proves nothing about the orders that were not tried. `radkit lab explore` tries thousands.

## Exercises

### 1. A third leak

The variant `drop-task` drops an `Io.Fetch` when the workers' channel is full. Make it leak, with no reset and
no stale direction. `sim.fill_channel(node)` fills the channel.
"""


# %% tags=["exercise"]
def third_leak(sim):
    sim.node("seed")
    sim.node("laptop", connect=["seed"], seeds=["notes"])
    yield 0.1
    sim.publish("seed", "notes")
    yield 0.1


# %% tags=["check"]
with exercise(1):
    assert run(third_leak, variant="drop-task").leaked, "No marker leaks yet."
    assert run(third_leak, fixed=True).ok, "The node as it ships should pass."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def third_leak(sim):
    sim.node("seed")
    sim.node("laptop", connect=["seed"], seeds=["notes"])
    yield 0.1
    sim.fill_channel("laptop")
    sim.publish("seed", "notes")
    yield 0.1
```

This one needs no accomplice. The connection is healthy, so no `cancel` is on its way.

</details>
"""

# %% [markdown]
"""
### 2. Plant a bug of your own

Somebody reasons that a failed fetch has changed nothing, and so need not be reported. Plant that in `Quiet`,
and see whether the explorer notices. A failure is a `done.result` that is a `FetchError`.
"""

# %% tags=["exercise"]
from radkit.node.wire import Wire
from radkit.protocol.worker import FetchError


class Quiet(Wire):
    def report(self, done):
        super().report(done)


# %% tags=["check"]
with exercise(2):
    assert run("clean-fetch", variant=Quiet).ok, "A fetch that succeeds should still be reported."
    hunt = explore(Variant.of(Quiet), seeds=15, check="marker-leak", shrink=False, jobs=1)
    assert not hunt.ok, "The explorer finds nothing wrong."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
class Quiet(Wire):
    def report(self, done):
        if not isinstance(done.result, FetchError):
            super().report(done)
```

`print(hunt.failures[0].shrunk())` shows how little it takes. The checks were never told of this bug: they
only ask whether something holds each marker.

</details>
"""

# %% [markdown]
"""
---
Next: [10. Your own node](10-your-own-node.ipynb)
"""
