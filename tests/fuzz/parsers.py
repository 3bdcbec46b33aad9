"""Each parser that reads a stranger's bytes, with good samples and the one error that it may raise."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from radkit.analysis.reference.log.lines import parse_lines
from radkit.control.errors import BadRequestError, ControlError
from radkit.control.events import decode_event
from radkit.control.requests import decode_request
from radkit.git.errors import IdentityError, SigrefsError
from radkit.git.identity.document import Document
from radkit.git.server import read_request
from radkit.git.sigrefs import check_names, decode_list
from radkit.node import keys
from radkit.protocol.config import Config, ConfigError, parse_config
from radkit.protocol.signing import Signer
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import FrameDecoder, GitFrame, GossipFrame
from radkit.protocol.wire.messages import decode_message
from radkit.protocol.worker import FetchError
from radkit.trace import file, reading
from radkit.trace.events.wire import ConnectionOpened, MessageReceived, StreamClosed
from radkit.trace.model import fold
from tests.fuzz import git
from tests.support.pipes import ScriptedChannel
from tests.support.vectors import DATA, FRAMES


class Parser(NamedTuple):
    parse: Callable[[bytes], object]
    error: type[Exception] | tuple[()]
    samples: list[bytes]

    def survive(self, data):
        with suppress(self.error):
            self.parse(data)


def lines_of(name):
    return (DATA / "reference" / name).read_bytes().splitlines()


def read_trace(data):
    header, _, lines = data.partition(b"\n")
    reading.decode_header(header)
    return fold(reading.decode_lines(lines))


CAPTURED = [bytes.fromhex(frame["hex"]) for frame in FRAMES]
DECODED = list(FrameDecoder().feed(b"".join(CAPTURED)))
GIT_REQUEST = b"".join(frame.data for frame in DECODED if isinstance(frame, GitFrame))
REPOSITORIES = [json.loads(path.read_text()) for path in sorted((DATA / "repos").glob("*.json"))]
REQUESTS = [json.loads(line)["request"].encode() for line in lines_of("exchanges.jsonl")]
EVENTS = [ConnectionOpened("inbound", "127.0.0.1:1"), MessageReceived("ping", 2, b"hi"), StreamClosed("done")]

PARSERS = {
    "frames": Parser(lambda data: list(FrameDecoder().feed(data)), WireError, CAPTURED),
    "messages": Parser(
        decode_message, WireError, [frame.data for frame in DECODED if isinstance(frame, GossipFrame)]
    ),
    "git-request": Parser(lambda data: read_request(ScriptedChannel(data)), FetchError, [GIT_REQUEST]),
    "git-commands": Parser(git.serve_commands, FetchError, [git.COMMANDS]),
    "git-reply": Parser(git.read_reply, FetchError, [git.REPLY]),
    "git-pack": Parser(git.receive_entries, FetchError, [git.ENTRIES]),
    "signed-refs": Parser(
        lambda data: check_names(decode_list(data)),
        SigrefsError,
        [b"%s refs/heads/main\n%s refs/rad/root\n" % (b"a1" * 20, b"b2" * 20)],
    ),
    "identity": Parser(
        Document.decode, IdentityError, [json.dumps(record["document"]).encode() for record in REPOSITORIES]
    ),
    "control-request": Parser(decode_request, BadRequestError, REQUESTS),
    "control-event": Parser(decode_event, ControlError, lines_of("events.jsonl")),
    "trace": Parser(read_trace, reading.TraceError, [file.encode([file.Header(), *EVENTS])]),
    "reference-log": Parser(
        lambda data: list(parse_lines(data)),
        (),
        [b"\n".join(lines_of(f"cut-fetcher.{suffix}")[:5]) for suffix in ("log", "jsonl")],
    ),
    "config": Parser(parse_config, ConfigError, [json.dumps(Config.new("a", join=True).to_json()).encode()]),
    "key": Parser(keys.read_signer, keys.KeyFileError, [keys.private_key_text(Signer(bytes(32)))]),
}
