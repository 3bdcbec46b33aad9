"""The fetcher's side of Git's protocol, version 2.

A round trip costs more than all the work of a small pull. So nothing waits for the server's capabilities,
and every `fetch` says `done` at once instead of negotiating.
"""

import re
from binascii import unhexlify
from collections.abc import Iterable, Iterator

from dulwich.protocol import pkt_line

from radkit.git.channel import Channel
from radkit.git.pack.format import CHUNK_SIZE
from radkit.git.pack.incoming import Incoming
from radkit.git.pktline import (
    DIVIDER,
    ERROR_BAND,
    FLUSH,
    PACK_BAND,
    PROGRESS_BAND,
    Mark,
    PacketReader,
    encode_lines,
    quote,
)
from radkit.git.progress import ProgressMeter
from radkit.protocol.ids import Oid, RepoId
from radkit.protocol.worker import FetchError
from radkit.trace.tracer import Tracer

MAX_REFS = 1_000_000
_MAX_CAPABILITIES = 100
_LISTED_REF = re.compile(rb"([0-9a-f]{40}) ([^ \n]+)(?: .*)?")
_NOT_OUR_REF = re.compile(rb"ERR .*not our ref ([0-9a-f]{40})")


class NotOurRefError(FetchError):
    """The server cannot supply an object that we wanted. It sent no pack, and what came before is intact."""

    def __init__(self, oid: Oid) -> None:
        super().__init__("validation", f"the peer does not have object {oid}")
        self.oid = oid


class Conversation:
    """All the commands of one stream. Every failure is a `FetchError`."""

    def __init__(self, channel: Channel, rid: RepoId, max_bytes: int, tracer: Tracer) -> None:
        self.usable = True
        """False once the server will answer no more commands."""
        self._channel, self._rid, self._tracer = channel, rid, tracer
        self._packets = PacketReader(channel, max_bytes, "node.limits.fetchPackReceive")
        self._capabilities: list[bytes] | None = None

    @property
    def received(self) -> int:
        return self._packets.received

    def ls_refs(self, prefixes: Iterable[str]) -> dict[str, Oid]:
        """The server's refs whose names start with any of `prefixes`; all of them if there are none."""
        asked = tuple(prefixes)
        self._send(_command("ls-refs", [f"ref-prefix {prefix}" for prefix in asked]))
        return self._read_refs(asked)

    def fetch(self, wants: Iterable[bytes], haves: Iterable[bytes], into: Incoming) -> None:
        """Ask for what `wants` reach and `haves` do not. Whether it all came is for `into.check` to say."""
        want_lines = [f"want {oid.hex()}" for oid in dict.fromkeys(wants)]
        if not want_lines:
            return
        have_lines = [f"have {oid.hex()}" for oid in dict.fromkeys(haves)]
        self._send(
            _command("fetch", ["thin-pack", "ofs-delta", "no-progress", *want_lines, *have_lines, "done"])
        )

        reply = self._packets.read()
        if isinstance(reply, bytes) and (unknown := _NOT_OUR_REF.match(reply)):
            # Git exits here and leaves the stream silent. A radkit server carries on.
            self.usable = any(line.startswith(b"agent=radkit/") for line in self._capabilities or [])
            raise NotOurRefError(Oid(unhexlify(unknown[1])))
        if reply not in (b"packfile\n", b"packfile"):
            raise _unexpected(reply, "a pack")
        meter = ProgressMeter(self._tracer)
        size, count = into.receive(self._pack_chunks(), meter.update)
        meter.report(size, count, count)

    def end(self) -> None:
        self.usable = False
        self._channel.send_eof()

    def _send(self, command: bytes) -> None:
        if not self.usable:
            raise FetchError("reset", "the peer answers no more commands on this stream")
        if self._capabilities is not None:
            self._channel.send(command)
            return
        header = pkt_line(f"git-upload-pack /{self._rid.bare}\0\0version=2\0".encode())
        self._channel.send(header + command)
        self._capabilities = self._read_capabilities()

    def _read_capabilities(self) -> list[bytes]:
        if self._packets.at_end():
            reasons = "it does not seed it, does not have it yet, or it is private"
            raise FetchError("refused", f"the peer refused to serve {self._rid}: most likely {reasons}")
        lines = self._packets.lines()
        if (first := next(lines, b"")) != b"version 2":
            raise _unexpected(first, "version 2 of Git's protocol")
        capabilities = []
        for line in lines:
            capabilities.append(line)
            if len(capabilities) > _MAX_CAPABILITIES:
                raise FetchError("limit", f"the peer lists more than {_MAX_CAPABILITIES} capabilities")
        return capabilities

    def _read_refs(self, prefixes: tuple[str, ...]) -> dict[str, Oid]:
        refs = {}
        # A server may list more than was asked for. One look-up for each length of prefix sorts that out.
        asked, lengths = set(prefixes), {len(prefix) for prefix in prefixes}
        for line in self._packets.lines():
            match = _LISTED_REF.fullmatch(line)
            if match is None:
                raise _unexpected(line, "a ref")
            name = match[2].decode(errors="replace")
            if not asked or not asked.isdisjoint([name[:length] for length in lengths]):
                refs[name] = Oid(unhexlify(match[1]))
            if len(refs) > MAX_REFS:
                raise FetchError("limit", f"the peer lists more than the limit of {MAX_REFS:,} refs")
        return refs

    def _pack_chunks(self) -> Iterator[bytes]:
        """The pack, with the packets that have already arrived joined up. A pause is an empty chunk."""
        batch: list[memoryview] = []
        size = 0
        while (packet := self._packets.read()) is not Mark.FLUSH:
            if isinstance(packet, Mark) or packet[:1] not in (PACK_BAND, PROGRESS_BAND, ERROR_BAND):
                raise _unexpected(packet, "more of the pack")
            if packet.startswith(ERROR_BAND):
                raise FetchError("reset", f"the peer could not finish the pack: {quote(packet[1:])}")
            if packet.startswith(PACK_BAND) and len(packet) > 1:
                batch.append(memoryview(packet)[1:])
                size += len(packet)
            is_drained = not self._packets.holds_whole_packet
            if size >= CHUNK_SIZE or (batch and is_drained):
                yield b"".join(batch)
                batch, size = [], 0
            if is_drained and not self._channel.is_readable:
                yield b""
        if batch:
            yield b"".join(batch)


def _command(name: str, arguments: list[str]) -> bytes:
    return encode_lines([f"command={name}"]) + DIVIDER + encode_lines(arguments) + FLUSH


def _unexpected(packet: bytes | Mark, expected: str) -> FetchError:
    text = packet.value if isinstance(packet, Mark) else packet
    if text.startswith(b"ERR "):
        return FetchError("refused", f"the peer answered with an error: {quote(text[4:])}")
    return FetchError("corrupt", f"expected {expected} from the peer, but got {quote(text)}")
