# %% [markdown]
"""
# 5. Gossip

**Somebody has pushed a commit. Why does one node fetch it, and another not?**

Nobody pushes data to a node. Nodes only *announce* what they have, and each decides for itself what to fetch.
Deciding is the job of `Service`, the outer layer of the onion.

| Message | Says |
|---|---|
| `node` | I exist, under this alias and at these addresses |
| `inventory` | These are the repositories that I have |
| `refs` | In this repository, I have these authors' work up to these commits |
| `subscribe` | Tell me about these repositories, and what I have missed |

We shall use the simulator. It runs the real reactor, `Wire` and `Service`, on a pretended network and with a
clock that moves only when we say so. Our three nodes stand in a row: `laptop`, `seed`, `mirror`.
"""

# %%
from radkit.lab import Simulation
from radkit.notebook import exercise, frames, markers, sequence

sim = Simulation()
sim.node("laptop", connect=["seed"])
sim.node("seed")
sim.run(1)

sequence(sim, layers=False)

# %% [markdown]
"""
Each side greets the other with `node`, `inventory` and `subscribe`. A subscription replays stored gossip, so
some of it comes twice. That does no harm: an announcement that is no newer than the last one is **stale**.

## Hearing is not wanting

> **Predict.** `laptop` publishes a new repository, `notes`, and announces it. Does `seed` fetch it?
"""


# %%
def watch(seconds=1):
    """Let time pass, and return what happened in it."""
    start = len(sim.events)
    sim.run(seconds)
    return sim.trace()[start:]


sim.node("mirror", connect=["seed"], seeds=["notes"])
sim.run(1)
sim.publish("laptop", "notes")
news = watch()

assert not news.filter("event=marker.set")
sequence(news, layers=False)

# %% [markdown]
"""
No. A node fetches only the repositories that its owner has chosen to **seed**. Otherwise any stranger could
fill its disk. Doing nothing is hard to debug, so radkit can be asked why:
"""

# %%
explanation = sim.trace().explain("notes", "seed")

assert explanation.cause == "not-seeded"
explanation

# %% [markdown]
"""
## Wanting is not reaching

`mirror` does seed `notes`. Every six seconds `seed` relays the inventories that it has heard.

> **Predict.** `mirror` hears that `laptop` has `notes`. Does it fetch?
"""

# %%
news = watch(6)

assert news.filter("node=mirror event=service.fetch-skipped reason=not-connected")
assert not news.filter("event=marker.set")
sequence(news, layers=False)

# %% [markdown]
"""
No. Gossip travels through other nodes, but a fetch needs a **connection to a node that has the data**.

> **Predict.** `seed` now starts to seed `notes`. Nobody publishes anything. Who ends up with a copy?
"""

# %%
sim.seed("seed", "notes")
sim.run(61)  # Within a minute, a node looks again at the gossip that it has stored.

assert all(sim.trace().explain("notes", name).up_to_date for name in ("seed", "mirror"))
assert len(sim.trace().filter("event=marker.set")) == 2
markers(sim)

# %% [markdown]
"""
Both. Having fetched, `seed` announced that it has `notes` too, and `mirror` *is* connected to `seed`.
The news came twice, in `inventory` and in `refs`. The second fetch waited for the first, and then had nothing
left to do.

## A commit spreads

From now on the three are subscribed to `notes`, and a commit goes down the row by itself.

> **Predict.** `laptop` commits. `mirror` will hear of it twice: from `laptop`, relayed, and from `seed`. How
> many fetches are there in all?
"""

# %%
sim.publish("laptop", "notes")
news = watch()

assert len(news.filter("event=marker.set")) == 2
sequence(news, layers=False).scrub()

# %% [markdown]
"""
Two, one for each node that lacked the commit. The echoes die out as *up-to-date*, because a `refs`
announcement names exact commits, which a node can compare with its own:
"""

# %%
frames(news.filter("event=wire.message-out kind=refs"))

# %% [markdown]
"""
## What to remember

An announcement starts a fetch only if it passes every one of these:

1. It is authentic, and not stale.
2. The repository is seeded, and the work is by an author whom the node accepts.
3. It offers something new.
4. The announcer is connected.
5. The fetcher says `Started`: **there is no marker in the way**.

`radkit explain` goes down this list for a node of yours.

## Exercises

### 1. Get it there

`a` has published `site`. `c` seeds it, and is connected only to `b`, which does not. Get `c` a copy without
giving one to `b`. `sim.dial(node, peer)` may help.
"""


# %% tags=["exercise"]
def help_c(sim):
    pass


# %% tags=["check"]
with exercise(1):
    trial = Simulation()
    trial.node("a", connect=["b"])
    trial.node("b")
    trial.node("c", connect=["b"], seeds=["site"])
    trial.publish("a", "site")
    trial.run(10)
    help_c(trial)
    trial.run(70)
    assert not trial["b"].disk.copies, "b was not to get a copy."
    assert trial["c"].disk.copies, str(trial.trace().explain("site", "c"))

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def help_c(sim):
    sim.dial("c", "a")
```

It needs no `fetch` command. On connecting, `c` acts on what it has already heard of `a`.

</details>
"""

# %% [markdown]
"""
### 2. Why nothing happened

Write `reasons`, which returns the set of all reasons for which a node passed over a fetch. The events are
called `service.fetch-skipped`, and the cells above show how to filter a trace.
"""


# %% tags=["exercise"]
def reasons(trace, alias):
    return set()


# %% tags=["check"]
with exercise(2):
    for alias in ("seed", "mirror"):
        own = [event for event in sim.events if event.node == str(sim[alias].nid)]
        expected = {event.reason for event in own if event.name == "service.fetch-skipped"}
        assert reasons(sim.trace(), alias) == expected, f"Those are not the reasons of {alias}."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def reasons(trace, alias):
    return {event.reason for event in trace.filter(f"node={alias} event=service.fetch-skipped")}
```

The same filter works in the inspector, and in `radkit trace show --filter`.

</details>
"""

# %% [markdown]
"""
---
Next: [6. A whole fetch](06-a-whole-fetch.ipynb)
"""
