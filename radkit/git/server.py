"""The serving side of Git's protocol, version 2: what `git upload-pack` does for the reference."""

import re
import time
from binascii import unhexlify
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from radkit.git.advertised import Advertised, Refs
from radkit.git.channel import Channel
from radkit.git.pack.objects import Objects
from radkit.git.pack.writer import PackWriter, Selection
from radkit.git.pktline import (
    DIVIDER,
    ERROR_BAND,
    FLUSH,
    PACK_BAND,
    PacketReader,
    encode_band,
    encode_lines,
    quote,
)
from radkit.git.progress import ProgressMeter
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import RepoId
from radkit.protocol.worker import FetchError
from radkit.trace.events.worker import StageBegan, WorkerWarned
from radkit.trace.tracer import Tracer
from radkit.version import __version__

MAX_REQUEST_BYTES = 32 << 20
"""For all the commands of a stream together."""
MAX_COMMAND_LINES = 600_000
_MAX_HELD_ANSWERS = 4
_KEEP_ALIVE_SECONDS = 2.0

_HEADER = re.compile(rb"git-upload-pack /([\w:]+)\0(?:host=[^\0]*\0)?\0((?:[^\0]+\0)+)")
_OBJECT_LINE = re.compile(rb"(want|have) ([0-9a-f]{40})")
_FETCH_FLAGS = {b"thin-pack", b"ofs-delta", b"no-progress", b"include-tag", b"done"}
_CAPABILITIES = ["version 2", f"agent=radkit/{__version__}", "ls-refs", "fetch", "object-format=sha1"]


class Request(NamedTuple):
    """A stream whose header has been read."""

    rid: RepoId
    channel: Channel
    packets: PacketReader


def read_request(channel: Channel) -> Request:
    """Learn which repository the peer asks for. Nothing is sent, so that a refusal gives nothing away."""
    packets = PacketReader(channel, MAX_REQUEST_BYTES, "for the Git requests on one stream")
    header = packets.read()
    text = header if isinstance(header, bytes) else header.value
    match = _HEADER.fullmatch(text)
    if match is None or b"version=2" not in match[2].split(b"\0"):
        raise FetchError("corrupt", f"{quote(text)} is not a request for version 2 of Git's protocol")
    try:
        return Request(RepoId.parse(match[1].decode()), channel, packets)
    except InvalidValueError as error:
        raise FetchError("corrupt", str(error)) from None


def upload_pack(request: Request, refs: Refs, objects: Objects, tracer: Tracer) -> None:
    """Answer commands until the peer ends the stream."""
    _Server(request, refs, objects, tracer).run()


class _Server:
    def __init__(self, request: Request, refs: Refs, objects: Objects, tracer: Tracer) -> None:
        self._channel, self._packets = request.channel, request.packets
        self._objects, self._tracer = objects, tracer
        self._advertised = Advertised(refs, objects)
        self._unsent: list[bytes] = []
        self._sent_at = time.monotonic()

    def run(self) -> None:
        self._unsent.append(encode_lines(_CAPABILITIES) + FLUSH)
        while True:
            # Answers to commands that came together go back together.
            if not self._packets.holds_whole_message or len(self._unsent) > _MAX_HELD_ANSWERS:
                self._flush()
            if self._packets.at_end() or not (lines := self._read_command()):
                return self._flush()
            divider = lines.index(b"") if b"" in lines else len(lines)
            head, arguments = lines[:divider], lines[divider + 1 :]
            if b"command=ls-refs" in head:
                self._ls_refs(arguments)
            elif b"command=fetch" in head:
                self._fetch(arguments)
            else:
                raise self._refuse(lines[0])

    def _read_command(self) -> list[bytes]:
        lines = list(islice(self._packets.lines(), MAX_COMMAND_LINES + 1))
        if len(lines) > MAX_COMMAND_LINES:
            raise FetchError("limit", f"a Git command passes the limit of {MAX_COMMAND_LINES:,} lines")
        return lines

    def _ls_refs(self, arguments: list[bytes]) -> None:
        self._tracer.emit(StageBegan(stage="ls-refs"))
        prefixes = [
            line.removeprefix(b"ref-prefix ").decode(errors="replace")
            for line in arguments
            if line.startswith(b"ref-prefix ")
        ]
        refs = self._advertised.listing(prefixes)
        self._unsent.append(encode_lines(f"{oid.hex()} {name}" for name, oid in refs.items()) + FLUSH)

    def _fetch(self, arguments: list[bytes]) -> None:
        self._tracer.emit(StageBegan(stage="pack"))
        wants, haves, flags = self._parse_fetch(arguments)
        self._objects.refresh()
        if (unknown := self._advertised.first_unreachable(wants)) is not None:
            self._tracer.emit(WorkerWarned(warning=f"the peer wants {unknown.hex()}, which no ref reaches"))
            self._unsent.append(encode_lines([f"ERR upload-pack: not our ref {unknown.hex()}"]))
            return
        common = [oid for oid in haves if oid in self._objects]
        if haves and b"done" not in flags:
            if not common:
                self._unsent.append(encode_lines(["acknowledgments", "NAK"]) + FLUSH)
                return
            acknowledged = [f"ACK {oid.hex()}" for oid in common]
            self._unsent.append(encode_lines(["acknowledgments", *acknowledged, "ready"]) + DIVIDER)

        self._unsent.append(encode_lines(["packfile"]))
        try:
            self._send_pack(wants, common, flags)
        except FetchError as error:
            if error.kind in ("reset", "timeout"):
                raise
            with suppress(FetchError):
                self._flush(encode_band(ERROR_BAND, b"the repository is damaged\n"))
            raise FetchError("storage", f"cannot serve a damaged repository: {error}") from error

    def _parse_fetch(self, arguments: list[bytes]) -> tuple[set[bytes], set[bytes], set[bytes]]:
        wants, haves, flags = set[bytes](), set[bytes](), set[bytes]()
        for line in arguments:
            if match := _OBJECT_LINE.fullmatch(line):
                (wants if match[1] == b"want" else haves).add(unhexlify(match[2]))
            elif line in _FETCH_FLAGS:
                flags.add(line)
            else:
                raise self._refuse(line)
        return wants, haves, flags

    def _send_pack(self, wants: set[bytes], haves: list[bytes], flags: set[bytes]) -> None:
        selection = self._objects.reach.select(self._objects, wants, haves, self._keep_alive)
        if b"thin-pack" not in flags:
            selection = Selection(selection.objects)
        writer = PackWriter(self._objects, selection, by_offset=b"ofs-delta" in flags)
        meter, size, total = ProgressMeter(self._tracer), 0, len(selection.objects)
        for chunk in writer.chunks():
            size += len(chunk)
            self._flush(encode_band(PACK_BAND, chunk) + (FLUSH if writer.checksum else b""))
            meter.update(size, writer.written, total)
        meter.report(size, total, total)
        self._objects.reach.save()

    def _keep_alive(self) -> None:
        """Walking a huge history may take longer than the peer waits in silence."""
        if time.monotonic() - self._sent_at > _KEEP_ALIVE_SECONDS:
            self._flush(encode_band(PACK_BAND, b""))

    def _refuse(self, line: bytes) -> FetchError:
        self._flush(encode_lines([f"ERR upload-pack: {quote(line)} is not supported"]))
        return FetchError("corrupt", f"the peer's Git request has {quote(line)}, which is not supported")

    def _flush(self, *more: bytes) -> None:
        if data := b"".join([*self._unsent, *more]):
            self._unsent.clear()
            self._channel.send(data)
            self._sent_at = time.monotonic()
