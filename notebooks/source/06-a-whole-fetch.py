# %% [markdown]
"""
# 6. A whole fetch

**While a fetch is under way, who has the marker?**

Now we put the parts together, and nothing is pretended: real nodes, threads, TCP on loopback, and Git packs
on disk, in a temporary folder. `seed` publishes a small project, and `laptop` dials it through a link that we
can slow down and break.
"""

# %%
from contextlib import ExitStack

from radkit.analysis import Trace
from radkit.lab import DemoNetwork
from radkit.notebook import exercise, fetcher, markers, onion, sequence

running = ExitStack()  # The nodes run until we close this.
network = running.enter_context(DemoNetwork())
laptop, seed = network.laptop, network.seed

network.publish(seed)
network.connect(laptop, seed)
link = network.link(laptop, seed)

# %% [markdown]
"""
A marker is a debt. `FetcherState` only records it. Something else must be on its way to pay it, and that
something changes as the fetch goes on.

> **Predict.** The marker passes through four places: the service's *outbox*, the *channel* to the workers, a
> *worker*, and the *result* on its way back. Which has it for the longest? And is the reactor busy meanwhile?

The view below is **live**. Run the cell and watch; raise `SECONDS` and run the notebook again for a
longer look. When the block ends, the view becomes a recording.
"""

# %%
SECONDS = 1
pack_size = sum(map(len, network.project.files.values())) // 2  # Roughly.
link.trickle(pack_size / SECONDS)

with (markers(laptop) + fetcher(laptop)).live():
    result = laptop.fetch(network.rid, seed.nid)

# %%
trace = Trace.load(laptop)
holders = [event.to for event in trace.filter("event=marker.moved to!=reactor")]
assert holders == ["outbox", "channel", "worker", "result"]

began, ended = (event.time for event in trace.filter("event=marker.moved to=worker,result"))
busy = sum(sum(turn.steps_ns) for turn in trace.filter("event=reactor.turn-ended") if turn.time > began)
assert busy < ended - began
print(f"The worker had it for {(ended - began) / 1e6:.0f} ms. The reactor worked for {busy / 1e6:.0f} ms.")

# %% [markdown]
"""
The worker, by far. It blocks as much as it likes, while the reactor only passes its bytes along and is free
for everybody else.

This is what arrived. Each author's refs live in a *namespace* named after their node id, and `rad/sigrefs` is
the signed list of them. The plain `refs/heads/main` is worked out locally, from what the project's
maintainers agree on.
"""

# %%
network.verify(laptop, seed)  # The same signed refs, and the same files.
result

# %% [markdown]
"""
## Out through the onion and back

Here is the same fetch by layer. Everything in the first three columns happens on the reactor's thread.
"""

# %%
onion(laptop)

# %% [markdown]
"""
The pure logic and the runtime meet at exactly two points, and both are in `Wire`:

- On the way **out**, it turns the service's `Io.Fetch` into a `Task` for a worker.
- On the way **home**, it turns the worker's `TaskResult` into a call of `service.fetched`.

Remember those two: each leak is named after one.

> **Predict.** The worker has to fetch the project's identity, the signed refs and the data. In what order,
> if it trusts nothing that it has not checked?
"""

# %%
stages = [event.stage for event in trace.filter("event=worker.stage")]
assert stages.index("identity") < stages.index("sigrefs") < stages.index("data") < stages.index("apply")

sequence(laptop, seed, gossip=False, last=36).scrub()

# %% [markdown]
"""
The identity says who the maintainers are, their signed refs say which commits to ask for, and only then does
the pack come. No ref changes before `validate` has passed.

## Pulling the plug

> **Predict.** `seed` announces a new commit, and the link is reset in the middle of the pack. Two things now
> head for the marker: the teardown's `cancel`, and the worker's failed result. Which clears it? What does the
> other do?
"""

# %%
before = laptop.bus.seq
link.resume()
link.stall(after=pack_size // 2)
network.publish(seed)
link.wait_stalled()
network.reset(laptop, seed)

# %%
laptop.wait_for("fetcher.cancelled", after=before)
laptop.wait_for("reactor.command", kind="TaskResult", after=before)

recording = Trace.load(laptop)
assert len(recording.filter("event=marker.cleared fetch=2")) == 1
second_fetch = recording.filter(lambda event: event.seq > before)
markers(second_fetch) + sequence(second_fetch, gossip=False, last=9)

# %% [markdown]
"""
It is a true race between two threads. Usually `cancel` wins, in the very turn that sees the connection end,
and the result comes later as a command. Whichever is second finds the fetch over, and changes nothing. So the
marker has **two ways home**, and either is enough.
"""

# %%
running.close()

assert not [finding for finding in recording.findings() if finding.severity == "error"]
recording.findings()

# %% [markdown]
"""
## What to remember

- The marker goes outbox → channel → worker → result → `fetched`. If the connection ends, `cancel` clears it.
- At the end of every turn, one of those places holds it, or a teardown is about to cancel it. If not, it has
  leaked, and that is a proof rather than a guess: nothing is left that could pay.

## Exercises

### 1. Who did it?

Every event has the name of the `thread` on which it happened. Which events of `recording` about markers did
*not* happen on the `reactor`? Give the set of their `to` fields, by thought or by filter.
"""

# %% tags=["exercise"]
off_the_reactor = set()

# %% tags=["check"]
with exercise(1):
    elsewhere = {
        event.to for event in recording if event.name.startswith("marker.") and event.thread != "reactor"
    }
    assert off_the_reactor == elsewhere, "A worker reports taking the marker, and giving it up."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
off_the_reactor = {"worker", "result"}
```

Markers are set and cleared only on the reactor, which is why `FetcherState` needs no lock.

</details>
"""

# %% [markdown]
"""
### 2. Follow the causes

`recording.why(event)` follows an event's causes back, across threads. Show it for the `marker.set` of the
second fetch, which nobody asked for, and put the chain in `chain`.
"""

# %% tags=["exercise"]
chain = recording.why(recording[0])
chain

# %% tags=["check"]
with exercise(2):
    last = chain.steps[-1].event
    assert (last.name, last.fetch) == ("marker.set", 2), f"This chain explains {last.name}."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
chain = recording.why(recording.filter("event=marker.set fetch=2")[0])
chain
```

A turn, bytes on a socket, a `refs` message, a decision, a marker: notebooks 3, 4, 5 and 1, in that order.

</details>
"""

# %% [markdown]
"""
---
Next: [7. Leak 1](07-leak-1.ipynb)
"""
