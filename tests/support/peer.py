"""A scripted peer: it shakes hands with a node on loopback, and then sends whatever a test tells it to."""

import os
import socket
import struct
import time
from collections import deque

from radkit.protocol.address import PeerAddress
from radkit.protocol.signing import Signer
from radkit.protocol.wire.frames import FrameDecoder, GossipFrame, gossip_stream
from radkit.protocol.wire.handshake import Handshake
from radkit.protocol.wire.messages import NodeAnnouncement, Ping, Pong, decode_message


def now_ms():
    return int(time.time() * 1000)


class Peer:
    def __init__(self, connection, signer, remote=None):
        """Shake hands on an open socket: as the dialler if `remote` is given, else as the listener."""
        self.socket = connection
        self.signer = signer
        self.nid = signer.nid
        self.link = "inbound" if remote is None else "outbound"
        self._decoder = FrameDecoder()
        self._pings = 0
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        handshake = Handshake(signer, os.urandom(32), remote)
        connection.sendall(handshake.start())
        while not handshake.done:
            connection.sendall(handshake.feed(self._receive()))
        self.remote = handshake.remote
        self._frames = deque(self._decoder.feed(handshake.leftover))

    @classmethod
    def dial(cls, address, signer=None, timeout=10):
        """Connect to the node at `address`, whose `str` is `NID@HOST:PORT`."""
        peer = PeerAddress.parse(str(address))
        connection = socket.create_connection((peer.address.host, peer.address.port), timeout)
        return cls(connection, signer or Signer(os.urandom(32)), peer.nid)

    def send(self, *messages):
        """Send messages, or bytes in place of one, each in a gossip frame."""
        contents = [message if isinstance(message, bytes) else message.encode() for message in messages]
        self.send_frames(*(GossipFrame(gossip_stream(self.link), content) for content in contents))

    def send_frames(self, *frames):
        self.socket.sendall(b"".join(frame.encode() for frame in frames))

    def introduce(self, alias="peer", **fields):
        """Send a node announcement, without which a node ignores this peer's other announcements."""
        self.send(NodeAnnouncement.signed(self.signer, timestamp=now_ms(), alias=alias, **fields))

    def next_frame(self):
        while not self._frames:
            self._frames.extend(self._decoder.feed(self._receive()))
        return self._frames.popleft()

    def next_message(self, kind=object):
        """The next message of the class `kind`. Everything before it is passed over."""
        while True:
            frame = self.next_frame()
            if isinstance(frame, GossipFrame) and isinstance(message := decode_message(frame.data), kind):
                return message

    def sync(self):
        """Ping the node, and return the messages that came before its pong."""
        self._pings += 1
        self.send(Ping(self._pings))
        return list(iter(self.next_message, Pong(self._pings)))

    def wait_closed(self):
        """Return once the node has ended the connection, and raise `TimeoutError` if it doesn't."""
        try:
            while True:
                self._receive()
        except ConnectionError:
            return

    def close(self):
        """Close with a reset, since the reference overlooks an orderly close."""
        if self.socket.fileno() >= 0:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _receive(self):
        if data := self.socket.recv(1 << 18):
            return data
        raise ConnectionAbortedError("the node closed the connection")
