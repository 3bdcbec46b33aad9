# %% [markdown]
"""
# 1. The active marker

**What stops a node from fetching one repository twice at once?**

Radicle is Git without a central host. Every participant runs a *node*. A node keeps copies of the
repositories that it cares about, and brings them up to date by *fetching* from other nodes, its *peers*.

News of a commit often comes from several peers at once, so something has to decide which fetch runs and
which waits. That is `FetcherState`, the innermost part of the node. It has no socket, thread or clock, so we
can put it on a bench and poke it. These ten notebooks work outwards from here, to a whole node and to two
bugs that can jam one.

> **How to read them.** Run a cell with Shift+Enter. At each **Predict**, settle on an answer before you go
> on; *Edit ▸ Clear Outputs of All Cells* keeps you honest. An `assert` restates what the text claims, so a
> cell that runs quietly has agreed with it. Cells build on each other: to try again, start from the top.
"""

# %%
from radkit.notebook import Workbench, exercise, fetcher, markers
from radkit.protocol.fetcher import AlreadyFetching, FetcherState, Queued, Started

bench = Workbench()
notes, site = bench.repos("notes", "site")
seed, mirror = bench.peers("seed", "mirror")

state = FetcherState(tracer=bench.tracer)

# %% [markdown]
"""
Our node is `laptop`. It knows two repositories and two peers. Ask for `notes` from `seed`:
"""

# %%
first = state.fetch(notes, seed)

assert isinstance(first, Started)
assert state.active == {notes: first.request}
fetcher(bench)

# %% [markdown]
"""
No byte has moved. `FetcherState` only made an entry in its dictionary `active`, and answered `Started`,
which means *go ahead, and tell me when you are done*. That entry is the **active marker**.

## Asking again

> **Predict.** While that marker is set, three more requests come. Which of them start?
>
> 1. `notes` from `seed` again
> 2. `notes` from `mirror`
> 3. `site` from `seed`
"""

# %%
same = state.fetch(notes, seed)
other_peer = state.fetch(notes, mirror)
other_repo = state.fetch(site, seed)

assert isinstance(same, AlreadyFetching)
assert isinstance(other_peer, Queued) and isinstance(other_repo, Queued)
fetcher(bench)

# %% [markdown]
"""
None, and each for a reason of its own.

| Request | Answer | Because |
|---|---|---|
| `notes` from `seed` | `AlreadyFetching` | That very fetch is running, so the request can share it |
| `notes` from `mirror` | `Queued` | A repository has one fetch at a time, or two would write the same refs |
| `site` from `seed` | `Queued` | A peer is asked for one thing at a time, unless you configure more |

## Clearing the marker

`fetched` says that a fetch is over, whether it went well or badly.

> **Predict.** After `fetched`, are the queued fetches running?
"""

# %%
state.fetched(first.request)

assert not state.active and len(state.queues) == 2
fetcher(bench)

# %% [markdown]
"""
No. `FetcherState` never does anything by itself. Its owner has to take entries from the queues, and gets a
chance to ask whether each is still wanted before starting it.
"""

# %%
for peer in (seed, mirror):
    state.start(state.dequeue(peer))

assert set(state.active) == {notes, site}
fetcher(bench)

# %% [markdown]
"""
There is just one other way to clear a marker. When a peer's connection is lost, `cancel` ends everything that
was active or queued from that peer.

Here is the whole story so far. **Press Play, or drag the slider**, to go through it again.
"""

# %%
state.cancel(mirror)

assert set(state.active) == {site}
(fetcher(bench) + markers(bench)).scrub()

# %% [markdown]
"""
## The trap

`site` still has its marker. Suppose that whoever was told `Started` forgets, and calls neither `fetched` nor
`cancel`.

> **Predict.** We ask for `site` a thousand times, from both peers. How many fetches start?
"""

# %%
answers = [state.fetch(site, peer) for peer in (seed, mirror) * 500]

assert not any(isinstance(answer, Started) for answer in answers)
fetcher(bench)

# %% [markdown]
"""
Not one, and no error either. A marker has no timeout: `site` is stuck until the node restarts. This is a
**leak**, and notebooks 7 and 8 show how a node comes to have one.

## What to remember

- A marker is a **debt**. Whoever gets `Started` owes one `fetched` or one `cancel`.
- While it is unpaid, every request for that repository joins it or queues behind it, in silence.

## Exercises

Change each exercise's first cell, run it, and then run the check below it.

### 1. Who else suffers?

The marker of `site` has leaked, in a fetch from `seed`. Can `notes`, which has no marker, still be fetched?
Put `Started` or `Queued` for each peer.
"""

# %% tags=["exercise"]
notes_from_seed = ...
notes_from_mirror = ...

# %% tags=["check"]
with exercise(1):
    for peer, guess in ((seed, notes_from_seed), (mirror, notes_from_mirror)):
        jammed = FetcherState()
        jammed.fetch(site, seed)
        assert type(jammed.fetch(notes, peer)) is guess, "Look at the table's last row again."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
notes_from_seed = Queued
notes_from_mirror = Started
```

The leaked fetch also takes up the only place that `seed` has. One leak stops a repository from every peer,
and every repository from one peer.

</details>
"""

# %% [markdown]
"""
### 2. Pay the debt

Write `finish`, which ends a fetch and then starts whatever that has made possible. Mind that the next fetch
may be waiting in another peer's queue. `state.queues` has a key for each peer with a queue, and
`state.dequeue(peer)` returns a request or `None`.
"""


# %% tags=["exercise"]
def finish(state, request):
    state.fetched(request)


# %% tags=["check"]
with exercise(2):
    trial = FetcherState()
    running = trial.fetch(notes, seed).request
    trial.fetch(site, seed)
    trial.fetch(notes, mirror)
    finish(trial, running)
    assert site in trial.active, "site is still waiting for seed."
    assert notes in trial.active and trial.active[notes].remote == mirror, "notes is waiting for mirror."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def finish(state, request):
    state.fetched(request)
    for peer in list(state.queues):
        while waiting := state.dequeue(peer):
            state.start(waiting)
```

This is the heart of `Service.fetched` and `Service.dequeue` in the real node.

</details>
"""

# %% [markdown]
"""
---
Next: [2. Subscribers](02-subscribers.ipynb)
"""
