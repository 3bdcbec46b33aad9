# %% [markdown]
"""
# 7. Leak 1: lost on the way out

**What happens to a fetch whose peer has gone before it could begin?**

`Service` sets the marker and puts an `Io.Fetch` in its outbox. Later in the turn `Wire` takes it out, and
looks for the peer's connection. If there is none, radkit reports a failure:
"""

# %%
from radkit.lab import Simulation, Variant, run
from radkit.lab.flaws import DropFetch, StaleDirection
from radkit.node.wire import Wire
from radkit.notebook import exercise, fetcher, markers, onion, peers, sequence, source_of

source_of(Wire.fetch_without_connection)

# %% [markdown]
"""
Radicle's own node used to log a line there and move on. It looks reasonable: no peer, no fetch. The lab has
that behaviour as a subclass, which a simulated node can run.
"""

# %%
source_of(DropFetch)

# %% [markdown]
"""
## The early exit alone

> **Predict.** The link is reset in the very turn in which `laptop` sets a marker. The `Io.Fetch` is dropped,
> and `fetched` is never called. Does the marker leak?
"""


# %%
def network(*flaws):
    sim = Simulation(Variant.of(*flaws))
    sim.node("seed")
    sim.node("laptop", connect=["seed"])
    sim.publish("seed", "notes")
    sim.run(0.1)
    return sim


def ask(sim):
    sim.seed("laptop", "notes")
    return sim.fetch("laptop", "seed", "notes")


# %%
sim = network(DropFetch)
start, call = len(sim.events), ask(sim)
sim.run("service.command")  # The next turn will set the marker.
sim.reset("laptop", "seed")
sim.run(0.1)

assert [event.by for event in sim.trace().filter("event=marker.cleared")] == ["cancel"]
assert not sim.trace().filter("event=marker.moved to=channel")
assert len(call.answers) == 1 and not sim.findings()
sequence(sim.trace()[start:].filter("node=laptop"), gossip=False)

# %% [markdown]
"""
No. The `Io.Fetch` led to no task, but the marker's other way home still worked: the connection's end reached
`Service`, which ran `cancel`. The early exit is safe **as long as the service hears of every disconnect**.

## The second flaw

`Wire` has *connections*, which are facts. `Service` has *sessions*, which are beliefs. When a connection
ends, the service has to decide whether it was the one that the session is on, since two nodes that dial each
other briefly have two. radkit compares connection ids. Radicle's node compares **directions**, and does not
update the direction when it redials:
"""

# %%
source_of(StaleDirection)

# %% [markdown]
"""
> **Predict.** Three ordinary things happen. What does the session on `laptop` say afterwards, and what is the
> truth?
>
> 1. The link is reset.
> 2. `seed` dials `laptop` before `laptop` has retried. That link is reset too.
> 3. `laptop` redials.
"""

# %%
sim = network(DropFetch, StaleDirection)

sim.reset("laptop", "seed")  # 1
sim.run(0.1)
sim.dial("seed", "laptop")  # 2
sim.run(0.1)
sim.reset("laptop", "seed")
sim.run(10)  # 3

assert [finding.cause for finding in sim.findings()] == ["direction"]
peers(sim, node="laptop").scrub()

# %% [markdown]
"""
The connection is outbound, and the session says inbound. Everything still works, and the node has no idea.

## Both together

> **Predict.** The link is reset once more, while it is idle. A whole second later, `laptop` is asked to
> fetch. What does the caller hear?
"""

# %%
start = len(sim.events)
sim.reset("laptop", "seed")
sim.run(1)
call = ask(sim)
sim.run(1)

assert call.answers == []
sequence(sim.trace()[start:].filter("node=laptop"), gossip=False)

# %% [markdown]
"""
Nothing, ever. The service took the end of an *outbound* connection for news of some other one, and still
believes that `seed` is there. So it set a marker. `Wire` knew better, and dropped the `Io.Fetch`. Both ways
home are now cut: no worker will call `fetched`, and the disconnect that would `cancel` has come and gone.
"""

# %%
onion(sim, node="laptop") + fetcher(sim, node="laptop") + peers(sim, node="laptop")

# %% [markdown]
"""
> **Predict.** Fetches time out after 30 seconds of silence. Is the marker still there after ten minutes?
"""

# %%
sim.run(600)

leak = sim.findings()[0]
assert (leak.check, leak.cause, leak.certainty) == ("marker-leak", "leak-1", "proved")
markers(sim)

# %%
leak

# %% [markdown]
"""
It is. The timeout belongs to the worker, and there never was a worker.

## What to remember

- **Leak 1:** `Wire` drops an `Io.Fetch` because there is no connection, and does not call `fetched`.
- Alone, that is healed by `cancel`. It lasts only when a second flaw hides the disconnect from the service.
- Radicle has since mended this exit. It has a twin, though, which is the next notebook.

## Exercises

### 1. Mend it

Leave the stale direction as it is, and make `Mended` pay the debt. It has `self.service.fetched(request,
result)`, and a failure is `FetchError(kind, words)`.
"""

# %% tags=["exercise"]
from radkit.protocol.worker import FetchError


class Mended(Wire):
    def fetch_without_connection(self, request):
        return


# %% tags=["check"]
with exercise(1):
    outcome = run("leak-1", variant=Variant.of(Mended, StaleDirection))
    assert not outcome.leaked, "The marker still leaks."
    assert all(call.answers for call in outcome.simulation["laptop"].calls), "A caller was never answered."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
class Mended(Wire):
    def fetch_without_connection(self, request):
        self.service.fetched(request, FetchError("not-connected", "the peer has gone"))
```

The fetch still fails, because the service is still wrong about its peer. But it fails aloud, and the
repository can be fetched from anybody else.

</details>
"""

# %% [markdown]
"""
### 2. How far does it reach?

`laptop` has leaked the marker of `notes`. A healthy `mirror` turns up, with `notes` and with `site`. Which of
the two can `laptop` get from it?
"""

# %% tags=["exercise"]
can_get = {"notes", "site"}

# %% tags=["check"]
with exercise(2):
    trial = run("leak-1").simulation
    trial.node("mirror", connect=["laptop"])
    trial.seed("laptop", "site")
    trial.publish("mirror", "notes")
    trial.publish("mirror", "site")
    trial.run(70)
    got = {copy.name for copy in trial["laptop"].disk.copies.values()}
    assert can_get == got, "Run markers(trial) to see what happened."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
can_get = {"site"}
```

A marker belongs to the repository, whichever peer it was set for. That is what makes a leak so puzzling: the
node is plainly alive, and syncs everything else.

</details>
"""

# %% [markdown]
"""
---
Next: [8. Leak 2](08-leak-2.ipynb)
"""
