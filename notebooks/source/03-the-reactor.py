# %% [markdown]
"""
# 3. The reactor

**How can one thread serve many connections, and never wait for any of them?**

The onion has no locks, because only one thread ever touches it. That thread runs the **reactor**: a loop
that sleeps in a single `poll` until a socket is ready, a timer runs out, or another thread wakes it. Then it
takes a **turn** of five steps, and sleeps again.

1. **Tick:** tell the handler the time.
2. **Timers:** fire those that are due.
3. **Reactions:** tell the handler what happened on each ready socket.
4. **Commands:** hand over what other threads have sent.
5. **Actions:** do what the handler now wants done.

The reactor knows nothing of Radicle. All the logic is in a *handler*, which hears of reactions and answers
with actions, and never reads or writes a socket. To prove it, here is a handler for an echo server. A *token*
is the number by which the two speak of a socket.
"""

# %%
from itertools import count

from radkit.node import reactor as r
from radkit.notebook import Workbench, exercise, turns


class Echo(r.ReactionHandler):
    def __init__(self):
        super().__init__()
        self.tokens = count(1)
        self.listener = r.TcpListener("127.0.0.1")
        self.actions.append(r.RegisterListener(next(self.tokens), self.listener))

    def listener_reacted(self, token, reaction):
        if isinstance(reaction, r.Accepted):
            self.actions.append(r.RegisterTransport(next(self.tokens), reaction.transport))

    def transport_reacted(self, token, reaction):
        if isinstance(reaction, r.Received):
            self.actions.append(r.Send(token, reaction.data))
        elif isinstance(reaction, r.Ended):
            self.actions.append(r.UnregisterTransport(token))


# %% [markdown]
"""
## Turning it by hand

`Runtime` is the loop. We shall call its `turn` ourselves, so that nothing happens behind our backs.

> **Predict.** A client connects and says `hello` before the server has looked. The first turn only registers
> the listener. How many more does it take to send the echo?
"""

# %%
import socket
import time

bench, echo, poller = Workbench("echo"), Echo(), r.SelectorPoller()
runtime = r.Runtime(echo, poller, r.Controller(poller.wake), bench.tracer)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.listener.port), timeout=3)


def turn():
    time.sleep(0.02)  # Let what was sent arrive.
    runtime.turn(wait=False)


# %%
one = connect(echo)
one.sendall(b"hello")

turn()
turn()
turn()

assert one.recv(100) == b"hello"
turns(bench)

# %% [markdown]
"""
Two. The new connection is only registered in step 5, so its bytes are not noticed until the next poll.
Within a turn, **reactions come first and actions last**.

## Many at once

> **Predict.** Two more clients connect. One of them says nothing, and the other speaks at the same time as
> the first client. Does the silent one hold them up? Does each speaker need a turn of its own?
"""

# %%
silent, two = connect(echo), connect(echo)
turn()

one.sendall(b"me too")
two.sendall(b"me too")
turn()

assert one.recv(100) == two.recv(100) == b"me too"
turns(bench, last=2)

# %% [markdown]
"""
No, and no. Only sockets that are ready are read, so a read never waits. One turn takes all the reactions, and
then carries out all the actions.

## The gap between deciding and doing

That order has a consequence. The world can change between the moment at which a handler asks for something
and the moment at which it is done.

> **Predict.** The handler unregisters a connection, and in the same turn asks to send on it. What does the
> client get, and what error does the handler get?
"""

# %%
echo.actions += [r.UnregisterTransport(2), r.Send(2, b"one more thing")]
turn()

assert one.recv(100) == b""  # The end of the stream.
turns(bench).scrub()

# %% [markdown]
"""
Nothing, and none. An action for a connection that has gone is dropped, which is quite right for a few bytes.
Keep it in mind, though: in notebook 7 the thing that is dropped will be carrying a marker.

## The price

A handler must never block, since no socket is looked at until it returns. Slow work goes to other threads,
and they report back through the `Controller`: a queue that also wakes the poll. This handler does it wrong.
"""

# %%
echo.handle_command = time.sleep  # A command is any object. This one is a number of seconds.
runtime.controller.send(0.15)
turn()

assert any(event.name == "reactor.lag" for event in bench.bus.since())
turns(bench, last=1)

# %%
runtime.hand_over_everything()
for resource in (one, two, silent, poller):
    resource.close()

# %% [markdown]
"""
## What to remember

- One thread, one poll, five steps. Reactions go in and actions come out.
- In a node the handler is **`Wire`**. It turns bytes into messages for `Service`, and that one's requests
  into actions.
- Git is slow, so it runs on **worker** threads, and a worker's result comes back as a command. By then the
  connection may have gone.

## Exercises

`Reactor().start(handler)` runs the same loop on a thread of its own, as a node does. The checks use that.

### 1. A chat room

Make `Chat` send what a client says to every *other* client. `self.members` has the tokens of those
that have spoken.
"""


# %% tags=["exercise"]
class Chat(Echo):
    def __init__(self):
        super().__init__()
        self.members = set()

    def transport_reacted(self, token, reaction):
        self.members.add(token)
        super().transport_reacted(token, reaction)


# %% tags=["check"]
from select import select

with exercise(1), r.Reactor().start(chat := Chat()), connect(chat) as a, connect(chat) as b:
    a.sendall(b"a")
    b.sendall(b"b")
    first = select([a, b], [], [], 3)[0]
    assert first, "Nobody heard anything."
    assert first[0].recv(1) == (b"b" if first[0] is a else b"a"), "A client heard its own words."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
class Chat(Echo):
    def __init__(self):
        super().__init__()
        self.members = set()

    def transport_reacted(self, token, reaction):
        self.members.add(token)
        if isinstance(reaction, r.Received):
            self.actions += [r.Send(other, reaction.data) for other in self.members - {token}]
        elif isinstance(reaction, r.Ended):
            self.members.remove(token)
            self.actions.append(r.UnregisterTransport(token))
```

All the clients share `members`, and it needs no lock. Relaying gossip is much like this.

</details>
"""

# %% [markdown]
"""
### 2. Wait without waiting

`Patient` is to echo after 50 ms, but it stops the whole reactor meanwhile. Use the action
`r.SetTimer(delay_ms)` and the method `timer_reacted(self)` instead.
"""


# %% tags=["exercise"]
class Patient(Echo):
    def transport_reacted(self, token, reaction):
        time.sleep(0.05)
        super().transport_reacted(token, reaction)


# %% tags=["check"]
with exercise(2):
    trial = Workbench("patient")
    with r.Reactor(trial.tracer).start(patient := Patient()), connect(patient) as client:
        client.sendall(b"hello")
        assert client.recv(100) == b"hello", "The echo is wrong."
        before_the_echo = [event.name for event in trial.bus.since()]
    assert "reactor.timer" in before_the_echo, "The echo came, but no timer had fired."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
class Patient(Echo):
    def __init__(self):
        super().__init__()
        self.owed = []

    def transport_reacted(self, token, reaction):
        if isinstance(reaction, r.Received):
            self.owed.append(r.Send(token, reaction.data))
            self.actions.append(r.SetTimer(50))
        else:
            super().transport_reacted(token, reaction)

    def timer_reacted(self):
        self.actions += self.owed
        self.owed = []
```

What would have been a local variable across a `sleep` has become state across two turns. All of a node is
written like this. A finer answer would note the time from `tick`, and send only what is due.

</details>
"""

# %% [markdown]
"""
---
Next: [4. Bytes, frames and the handshake](04-bytes-and-frames.ipynb)
"""
