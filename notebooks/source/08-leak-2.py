# %% [markdown]
"""
# 8. Leak 2: lost on the way home

**A worker has finished, but its connection has gone. Does its result still matter?**

`Wire` meets the marker a second time, when a worker's result comes back. It looks for the connection, to
close the fetch's stream. If there is none, Radicle's node logs *ignoring fetch result* and returns, trusting
that `cancel` has cleared the marker. Here are radkit's way and that one:
"""

# %%
from radkit.lab import Variant, run, twins
from radkit.lab.flaws import DropResult, StaleDirection
from radkit.node.wire import Wire
from radkit.notebook import exercise, fetcher, markers, onion, peers, sequence, source_of

source_of(Wire.result_without_connection, DropResult)

# %% [markdown]
"""
The lab's scenario `leak-2` first turns the session's direction stale, with the three steps of notebook 7.
Then it starts a fetch, and resets the link in the middle of the pack.

> **Predict.** We run it on four kinds of node: with neither flaw, with each alone, and with both. Which of
> them leak?
"""

# %%
kinds = [(), (DropResult,), (StaleDirection,), (DropResult, StaleDirection)]
outcomes = [run("leak-2", variant=Variant.of(*flaws)) for flaws in kinds]

for outcome in outcomes:
    cleared = outcome.trace.filter("event=marker.cleared fetch=1")
    print(f"{outcome.simulation.variant.name:26}", f"cleared by {cleared[0].by}" if cleared else "LEAKS")
assert [bool(outcome.leaked) for outcome in outcomes] == [False, False, False, True]

# %% [markdown]
"""
Only the last. Each flaw cuts one of the marker's two ways home, and the other way covers for it. That is how
such bugs survive review and tests. **Step through** the last few moments:
"""

# %%
trace = outcomes[-1].trace
since_the_fetch = trace[trace.filter("event=marker.set").positions[0] :].filter("node=laptop")

(fetcher(since_the_fetch) + sequence(since_the_fetch, gossip=False)).scrub()

# %%
onion(trace)

# %% [markdown]
"""
In Leak 1 the line broke on the way out. Here the worker has reported, and it breaks one step from home.

## Where it really began

> **Predict.** The simulator is deterministic, so we can run flawed and fixed code side by side, and stop at
> the first event that differs. Is that the dropped result, the ignored disconnect, or something else?
"""

# %%
pair = twins("leak-2")

assert pair.changed_fields == {"link": ("inbound", "outbound")}
assert not any(event.name == "marker.set" for event in pair.common)
print(pair)

# %% [markdown]
"""
One wrong word, at the redial, before there was any fetch. The symptom of a leak is a long way from its cause.

## It still happens

This is not only a model. radkit ships with the debug log of a real `radicle-node` 0.21.1, the *reference*,
that was put through the same four steps on loopback. These lines are the node's own:
"""

# %%
from radkit.analysis import Trace
from radkit.analysis.reference import STUCK_RECORDING

log = (STUCK_RECORDING / "node.log").read_text().splitlines()
real = Trace.load(STUCK_RECORDING)

for line in log:
    if any(words in line for words in ("Connected to", "Disconnected", "fetch result")):
        print(real.names.shorten(line[11:]))
assert "ignoring fetch result" in log[-1]

# %% [markdown]
"""
> **Predict.** The link was reset three times. What is missing from the log?
"""

# %%
assert sum("Disconnected from" in line for line in log) == 2

(leak,) = real.findings()
assert (leak.cause, leak.certainty) == ("leak-2", "proved")
markers(real) + peers(real)

# %% [markdown]
"""
The third *Disconnected*. The ignored disconnect leaves no line at all, and the dropped result leaves one only
at debug level. To its operator, this node says that the peer is connected, and `rad sync` just times out.
radkit reads the log into the same events as its own, so the same views and checks apply:
"""

# %%
leak

# %% [markdown]
"""
## What to remember

| | Leak 1 | Leak 2 |
|---|---|---|
| `Wire` finds no connection for | The `Io.Fetch` | The `TaskResult` |
| A worker ran | No | Yes |
| The call that is skipped | `service.fetched` | `service.fetched` |
| It lasts if | The service missed the disconnect | The service missed the disconnect |
| In `radicle-node` 0.21.1 | Mended | Still there |

radkit closes both ways: every path through `Wire` reports to the service, and sessions go by connection id.

## Exercises

### 1. Cure it without a restart

You run the jammed `laptop`, and know who runs `seed`. Get `cancel` to run. You have `sim.dial(node, peer)`,
`sim.disconnect(node, peer)` and `sim.run(seconds)`. Which disconnect would the service believe?
"""


# %% tags=["exercise"]
def cure(sim):
    sim.disconnect("laptop", "seed")


# %% tags=["check"]
with exercise(1):
    trial = run("leak-2").simulation
    cure(trial)
    trial.run(1)
    assert trial.trace().filter("event=marker.cleared fetch=1 by=cancel"), (
        "cancel has not cleared the marker."
    )

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def cure(sim):
    sim.dial("seed", "laptop")
    sim.run(1)
    sim.disconnect("laptop", "seed")
```

The session says inbound, so only the end of an inbound connection counts. This works on the reference too.

</details>
"""

# %% [markdown]
"""
### 2. Mend the cause

Leave the early exit in, and keep comparing directions. Change one method so that the direction is never
stale. `bind` is called whenever a session is put on a connection; notebook 7 shows the flawed one.
"""


# %% tags=["exercise"]
class FreshDirection(StaleDirection):
    pass


# %% tags=["check"]
with exercise(2):
    outcome = run("leak-2", variant=Variant.of(DropResult, FreshDirection))
    assert outcome.ok, f"It still fails: {outcome.failures[0].summary}."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
class FreshDirection(StaleDirection):
    def bind(self, session, conn, link):
        session.conn, session.link = conn, link
```

That mends this scenario. Whether it mends every scenario is another matter, and a job for the next notebook.

</details>
"""

# %% [markdown]
"""
---
Next: [9. Finding a race](09-finding-a-race.ipynb)
"""
