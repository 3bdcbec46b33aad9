# %% [markdown]
"""
# 10. Your own node

**A repository has stopped syncing, and nothing says why. Where do you look?**

This notebook is a routine that you can point at a node of yours. It only reads. Set `SOURCE` to one of these:

| `SOURCE` | Is |
|---|---|
| `"~/.radkit"` | A running radkit node, by its home |
| `"~/.radicle"` | A running `radicle-node` |
| `"node.jsonl"` | A recording, from `radkit node --trace` or `radkit trace record` |
| `"node.log"` | A log of `radicle-node`, best at `--log-level debug` |
| `None` | A patient of ours: a real node with a flaw, which has just had a bad day |

The text describes our patient, and its assertions are left out for yours.
"""

# %%
SOURCE = None
REPOSITORY = None  # A name or an id. None is the one that is worst off.

# %%
from contextlib import ExitStack

from radkit.analysis import Trace
from radkit.notebook import exercise, fetcher, markers, onion, peers, turns
from radkit.notebook.patients import recorded_patients, running_patient

running, is_ours = ExitStack(), SOURCE is None
source = running.enter_context(running_patient()) if is_ours else SOURCE

# %% [markdown]
"""
## 1. Save the evidence

A restart cures a leak, and destroys all trace of it. A radkit node keeps its recent events in memory, so you
can come late and still see what happened. Take them first.
"""

# %%
trace = Trace.load(source)
trace

# %% [markdown]
"""
`trace.save("stuck.jsonl.gz")` would keep them. A trace has no keys and no file contents, though it does have
ids, addresses and repository names.

## 2. Is it alive?

> **Predict.** If a marker has leaked, will the reactor look busy, stuck or idle?
"""

# %%
if is_ours:
    assert not any(finding.check == "spinning-reactor" for finding in trace.findings())
turns(trace, last=4)

# %% [markdown]
"""
Idle, and in perfect health: the `Query` commands are only us looking.
A leak is something that does *not* happen, so no profiler will show it.

## 3. What is it waiting for?

A fetch that is merely **slow** is held by a worker. One that has **leaked** is held by nobody. And compare
what the service believes with what the wire knows.

This view is live for half a second. Leave out `.follow(...)`, and it stays live until you press Stop.
"""

# %%
(fetcher(source) + peers(source) + markers(source)).live().follow(0.5)

# %% [markdown]
"""
## 4. Ask the checks

> **Predict.** From those bars alone: is it Leak 1 or Leak 2?
"""

# %%
findings = trace.findings()

if is_ours:
    assert [finding.cause for finding in findings[:2]] == ["leak-1", "no-connection"]
findings

# %% [markdown]
"""
Leak 1, since no worker ever had the marker. A finding is `proved` if the events leave no doubt, `likely` if
they only suggest it, and `unknown` if some are missing. In a terminal this step is `radkit doctor`.

## 5. Ask about the repository

Most repositories that are behind have no bug to blame, only one of the reasons of notebook 5. This step is
`radkit explain`. A node that has never had a repository does not know its name, so here it goes by
its id.
"""

# %%
explanation = trace.explain(REPOSITORY)

if is_ours:
    assert explanation.cause == "leaked-marker"
explanation

# %% [markdown]
"""
## 6. Ask why

Every event knows which one caused it.
"""

# %%
trace.why(explanation)

# %%
onion(trace)

# %% [markdown]
"""
## 7. Ask anything else

A trace is a sequence of events, with a filter language. `rows()` gives flat dictionaries, so
`pandas.DataFrame(trace.rows())` is a data frame.
"""

# %%
trace.filter("event=service.session,service.declined,wire.established")

# %%
running.close()

# %% [markdown]
"""
## What to remember

1. Save the evidence before you restart.
2. Is the reactor turning? Who holds the marker? Do service and wire agree?
3. `doctor` for what is wrong, `explain` for one repository, and `why` for one event.

`radkit tui` shows all of this in a terminal.

## Exercises

Here are three more patients, from the simulator. On each, `laptop` has a caller who has waited for twenty
seconds.
"""

# %%
patients = recorded_patients()

fetcher(patients["a"]) + markers(patients["a"])

# %% [markdown]
"""
### 1. Triage

Look at each with `fetcher` and `markers`, but not yet with `findings`. Give each its check: `marker-leak`,
`slow-fetch` or `stranded-waiter`.
"""

# %% tags=["exercise"]
diagnosis = {"a": "?", "b": "?", "c": "?"}

# %% tags=["check"]
with exercise(1):
    for name, patient in patients.items():
        assert diagnosis[name] == patient.findings()[0].check, f"Who has the marker on {name}, if any?"

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
diagnosis = {"a": "stranded-waiter", "b": "slow-fetch", "c": "marker-leak"}
```

`a` has a caller but no fetch. On `b` a worker holds the marker, so its timeout will end the wait. On `c`
nobody does.

</details>
"""

# %% [markdown]
"""
### 2. A check of your own

Write `unpaid`, which returns the ids of the fetches whose `marker.set` has no `marker.cleared`. Use the
`event` and `fetch` columns of `trace.rows()`. Then ask yourself why `radkit doctor` does not settle for this.
"""


# %% tags=["exercise"]
def unpaid(rows):
    return set()


# %% tags=["check"]
with exercise(2):
    for name, patient in patients.items():
        active = {fetch for node in patient.model.nodes.values() for fetch in node.active}
        assert unpaid(patient.rows()) == active, f"That is wrong for {name}."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def unpaid(rows):
    def fetches(event):
        return {row["fetch"] for row in rows if row["event"] == event}

    return fetches("marker.set") - fetches("marker.cleared")
```

It says the same of `b` and `c`. To tell slow from leaked you have to know who holds the marker, which is why
every hand-over is an event.

</details>
"""

# %% [markdown]
"""
---
That is the end. If you can tell somebody what a turn is, what each layer of the onion does, and how a marker
can lose both of its ways home, you have what these notebooks set out to teach.
"""
