# %% [markdown]
"""
# 4. Bytes, frames and the handshake

**What do two nodes say to each other, byte for byte, and how much of it can be trusted?**

The reactor delivers bytes in whatever lumps the network makes. Here we build everything that `Wire` does with
them, and need no socket for it.

A node is a key pair. Its public key is its name, the *node id*.
"""

# %%
from radkit.notebook import exercise, fields, frames
from radkit.protocol.signing import Signer

laptop, seed = Signer(b"l" * 32), Signer(b"s" * 32)  # Real keys come from a random source.
laptop.nid

# %% [markdown]
"""
## The handshake

Every connection opens with three *acts*. The dialler has to know whom it is calling. The listener finds out
who called.

> **Predict.** Somebody records all three acts. Is either node id among the bytes?
"""

# %%
from radkit.protocol.wire.handshake import Handshake

dialler = Handshake(laptop, b"1" * 32, remote=seed.nid)  # The 32 bytes make a key for this one handshake.
listener = Handshake(seed, b"2" * 32)

act_1 = dialler.start()
act_2 = listener.feed(act_1)
act_3 = dialler.feed(act_2)
listener.feed(act_3)

assert listener.done and listener.remote == laptop.nid
assert laptop.nid not in act_1 + act_2 + act_3 and seed.nid not in act_1 + act_2 + act_3

# %%
fields(
    "The handshake",
    ("act 1  →", act_1, "the dialler's one-time key"),
    ("act 2  ←", act_2, "the listener's one-time key"),
    ("act 3  →", act_3[:32], "the dialler's node id, encrypted"),
    ("", act_3[32:], "a tag, which only the right listener can check"),
)

# %% [markdown]
"""
Neither. But do not be too impressed. In this version of the protocol the dialler never proves that it owns
the id that it sends, and all that follows the handshake is sent **in the clear**.

## Frames

After the handshake one connection carries many conversations, called *streams*, cut into **frames**. Each
frame starts with `rad`, a version and a stream id. The id says which of three kinds it is:

| Kind | Carries |
|---|---|
| Gossip | One message: news of nodes and repositories |
| Control | The opening or closing of a Git stream |
| Git | The next bytes of a fetch |

Here the dialler opens a Git stream, and asks on it for a list of refs:
"""

# %%
from radkit.protocol.wire.frames import ControlFrame, GitFrame, control_stream, git_stream

stream = git_stream("outbound", 1)  # The dialler's first.
opening = [
    ControlFrame(control_stream("outbound"), "open", stream),
    GitFrame(stream, b"0014command=ls-refs\n"),
]
data = b"".join(frame.encode() for frame in opening)

frames(data)

# %% [markdown]
"""
> **Predict.** The network delivers those bytes one at a time. What does the decoder make of them?
"""

# %%
from radkit.protocol.wire.frames import FrameDecoder

decoder = FrameDecoder()
arrivals = {count: frame for count, byte in enumerate(data, 1) for frame in decoder.feed(bytes([byte]))}

assert list(arrivals.values()) == opening
arrivals

# %% [markdown]
"""
The same two frames, each as soon as its last byte is there. The decoder keeps the rest between calls, so a
handler never has to wait for the end of a frame.

## Signed gossip

If the connection proves so little, the content has to prove itself. An *announcement* carries its author's id
and signature. This one gives a node's alias and address.
"""

# %%
from radkit.protocol.address import Address
from radkit.protocol.wire.frames import GossipFrame, gossip_stream
from radkit.protocol.wire.messages import NodeAnnouncement, decode_message

hello = NodeAnnouncement.signed(
    laptop, timestamp=1_767_225_600_000, alias="laptop", addresses=[Address("192.0.2.7", 8776)]
)
frames(GossipFrame(gossip_stream("outbound"), hello.encode()))

# %% [markdown]
"""
> **Predict.** A node that relays this message changes the alias on the way. Does it still decode? Is it
> believed?
"""

# %%
altered = decode_message(hello.encode().replace(b"laptop", b"mirror"))

assert altered.alias == "mirror"
assert hello.is_authentic() and not altered.is_authentic()

# %% [markdown]
"""
It decodes, but the signature no longer fits. So an announcement can be passed on by strangers, and be just as
good as if it came first-hand. Repositories work the same way: each author signs a list of their refs.

## Nonsense

> **Predict.** A frame claims that a gigabyte will follow. How much does the decoder take in before it
> objects?
"""

# %%
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import MAGIC, encode_varint

boast = MAGIC + encode_varint(stream) + encode_varint(10**9)
try:
    list(FrameDecoder().feed(boast))
except WireError:
    assert len(boast) == 9
else:
    raise AssertionError("it should have objected")
frames(boast)

# %% [markdown]
"""
Nine bytes. `Wire` then closes that one connection, and the node goes on.

## What to remember

- A handshake, and then frames: gossip and any number of Git streams **share one connection**. When it breaks,
  they all end at once.
- Trust comes from signatures on the content, and not from the connection.

## Exercises

### 1. Write a frame by hand

Write the control frame with which the dialler closes the stream that it opened above. The operations are
numbered `open`, `close`, `eof`, from 0. Try `frames(closing)` to see how far you have got.
"""

# %% tags=["exercise"]
closing = bytes.fromhex("72 61 64 01")

# %% tags=["check"]
with exercise(1):
    decoded = list(FrameDecoder().feed(closing))
    assert decoded, "That is not yet a whole frame."
    assert decoded == [ControlFrame(control_stream("outbound"), "close", stream)], f"That is {decoded}."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
closing = bytes.fromhex("72 61 64 01  00  01  0c")
```

The magic bytes, the dialler's control stream, the operation, and stream 12.

</details>
"""

# %% [markdown]
"""
### 2. Whom to believe

Write `believed`, which takes the bytes of some gossip frames and returns the aliases of the announcements
that are authentic. A `GossipFrame` has its message in `data`.
"""


# %% tags=["exercise"]
def believed(data):
    return []


# %% tags=["check"]
with exercise(2):
    messages = [altered, hello, NodeAnnouncement.signed(seed, timestamp=1, alias="seed")]
    aliases = believed(b"".join(GossipFrame(2, message.encode()).encode() for message in messages))
    assert "mirror" not in aliases, "That one was altered."
    assert list(aliases) == ["laptop", "seed"], "Two of the three are authentic."

# %% [markdown] tags=["answer"]
"""
<details><summary>Answer</summary>

```python
def believed(data):
    messages = [decode_message(frame.data) for frame in FrameDecoder().feed(data)]
    return [message.alias for message in messages if message.is_authentic()]
```

A real node is sterner: it disconnects a peer that sends a bad signature, since that peer should have checked.

</details>
"""

# %% [markdown]
"""
---
Next: [5. Gossip](05-gossip.ipynb)
"""
