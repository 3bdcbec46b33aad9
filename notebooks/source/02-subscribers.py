# %% [markdown]
"""
# 2. Subscribers

**If three callers want the same fetch, who gets the answer?**

`FetcherState` knows which fetches run, but not who cares. Somebody usually does: a person has typed
`radkit fetch`, and is looking at the terminal. So a second layer is wrapped round the first, and a third
round that. Together they are called the **onion**.

| Layer | Its one job |
|---|---|
| `Service`, outside | Decides whether a fetch is wanted, and tells other nodes of the result (notebook 5) |
| `FetcherService` | Remembers who waits for each fetch, and answers each of them once |
| `FetcherState`, inside | Keeps the markers and the queues (notebook 1) |

A *subscriber* is just a function, to be called with the result. The `append` of a list will do.
"""

# %%
from radkit.notebook import Workbench, exercise, fetcher, source_of
from radkit.protocol.fetcher import FetcherService, FetcherState
from radkit.protocol.worker import Fetched, FetchError, RepoInfo

bench = Workbench()
notes, site, wiki = bench.repos("notes", "site", "wiki")
seed, mirror = bench.peers("seed", "mirror")

service = FetcherService(FetcherState(capacity=1, tracer=bench.tracer))

# %% [markdown]
"""
> **Predict.** A terminal and an editor ask for `notes` from `seed`, and a script asks for it from `mirror`.
> How many fetches are there now, and how many callers wait for each?
"""

# %%
terminal, editor, script = [], [], []

running = service.fetch(notes, seed, subscriber=terminal.append).request
service.fetch(notes, seed, subscriber=editor.append)
service.fetch(notes, mirror, subscriber=script.append)

assert [len(waiters) for waiters in service.waiters.values()] == [2, 1]
fetcher(bench)

# %% [markdown]
"""
Two fetches. The inner layer said `AlreadyFetching` to the editor, so the editor was filed under the same
fetch as the terminal. Requests that are **coalesced** like this cost one transfer.

> **Predict.** The running fetch succeeds. `notes` is now here, which is what all three wanted. Who is told?
"""

# %%
success = Fetched(RepoInfo(notes, "notes", True, (seed,), {}), clone=True, namespaces=(seed,))
service.fetched(running, success)

assert terminal == editor == [success]
assert script == []
fetcher(bench)

# %% [markdown]
"""
Only those who waited for *that* fetch. The script asked for what `mirror` has, and `mirror` may have
something that `seed` lacks.

## Bad news is an answer too

The rule of this layer is that **every subscriber gets exactly one answer**. That is easy when things go
well, so let them go badly. We gave each queue room for just one entry.

> **Predict.** The script's fetch starts, a second request queues behind it, and a third finds the queue full.
> Then the connection to `mirror` is lost. Who hears what, and when?
"""

# %%
doomed = service.state.start(service.state.dequeue(mirror)).request
second, third = [], []
service.fetch(site, mirror, subscriber=second.append)
service.fetch(wiki, mirror, subscriber=third.append)

assert [error.kind for error in third] == ["queue-full"]  # At once.
assert script == second == []

# %%
service.cancel(mirror, "connection reset")

assert [error.kind for error in script + second] == ["reset", "reset"]
fetcher(bench).scrub()

# %% [markdown]
"""
Success, a full queue and a cancellation all end in one small method. It *removes* the waiters as it answers
them, so it cannot answer twice.
"""

# %%
source_of(FetcherService.settle)

# %% [markdown]
"""
## A result that comes late

`cancel` clears the marker, but it cannot stop the thread that was doing the work. That thread will report in
its own time.

> **Predict.** `mirror` is back, and the script has asked again. Only now does the *cancelled* fetch report
> its failure: same repository, same peer. Does the script hear of it?
"""

# %%
again = []
retry = service.fetch(notes, mirror, subscriber=again.append).request

was_current = service.fetched(doomed, FetchError("reset", "the stream ended in mid-pack"))

assert not was_current and again == []
assert service.state.active == {notes: retry} and retry.id != doomed.id
fetcher(bench)

# %% [markdown]
"""
No. Each attempt has an id of its own, and only a result with that id ends it. Matching by repository and peer
would have failed the script for nothing, and cleared the marker of a fetch that was still writing.

## What to remember

- Subscribers are filed under a fetch, and equal requests share one.
- Subscribers are answered only when their fetch *ends*. So behind a leaked marker, they wait for ever.

## Exercises

### 1. Count the transfers

Six requests come before any fetch has ended. How many separate fetches, active or queued, do they make?
"""

# %% tags=["exercise"]
requests = [(notes, seed), (notes, seed), (site, seed), (site, seed), (notes, mirror), (site, mirror)]
fetches = ...

# %% tags=["check"]
with exercise(1):
    trial = FetcherService()
    ids = {trial.fetch(rid, peer).request.id for rid, peer in requests}
    assert fetches == len(ids), "A request that is already in a queue is not queued again."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
fetches = 4
```

One for each pair of repository and peer. The repeated `notes` joins the running fetch, and the repeated
`site` is merged into the queued one.

</details>
"""

# %% [markdown]
"""
### 2. Find the stranded caller

`discard` is for a queued fetch that is no longer wanted when its turn comes. It leaves no marker behind, and
yet it has a bug. Mend it.
"""


# %% tags=["exercise"]
def discard(service, peer):
    service.state.dequeue(peer)


# %% tags=["check"]
with exercise(2):
    trial, heard = FetcherService(), []
    ahead = trial.fetch(notes, seed).request
    trial.fetch(site, seed, subscriber=heard.append)
    trial.fetched(ahead, success)
    discard(trial, seed)
    assert not trial.state.active and not trial.state.queues, "The fetch should be gone."
    assert len(heard) == 1 and not trial.waiters, "The caller who wanted site is still waiting."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def discard(service, peer):
    request = service.state.dequeue(peer)
    service.settle(request, FetchError("not-seeded", "it is no longer wanted"))
```

Going straight to the inner layer skips the job of the one around it. `radkit doctor` calls the result a
`stranded-waiter`.

</details>
"""

# %% [markdown]
"""
---
Next: [3. The reactor](03-the-reactor.ipynb)
"""
