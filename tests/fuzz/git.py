"""Ways in for a fuzzer to the parsers of Git's protocol and packs, which need a repository around them."""

import tempfile
import zlib
from functools import cache

from radkit.git.client import Conversation
from radkit.git.pack.format import BLOB, ID_DELTA, OFFSET_DELTA, entry_header, object_id
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.objects import Objects
from radkit.git.pack.writer import PackWriter, Selection
from radkit.git.pktline import DIVIDER, FLUSH, PACK_BAND, encode_band, encode_lines
from radkit.git.server import read_request, upload_pack
from radkit.trace.tracer import Tracer
from tests.support.packs import RID, appending, pack_of, snapshot, whole
from tests.support.pipes import ScriptedChannel

STORED, STORED_OBJECTS = snapshot(b"stored")
NEW, NEW_OBJECTS = snapshot(b"new", STORED)
SEPARATOR = b"|||"

COMMANDS = b"".join(
    encode_lines([f"command={name}"]) + DIVIDER + encode_lines(arguments) + FLUSH
    for name, arguments in [
        ("ls-refs", ["ref-prefix refs/"]),
        ("fetch", ["thin-pack", f"want {STORED}", f"have {NEW}", "done"]),
    ]
)
REPLY = FLUSH.join(
    [
        encode_lines(["version 2"]),
        encode_lines([f"{NEW} refs/rad/id"]),
        encode_lines(["packfile"]) + encode_band(PACK_BAND, pack_of(*whole(NEW_OBJECTS))) + FLUSH,
    ]
)
ENTRIES = SEPARATOR.join(
    [
        *(bytes([kind]) + data for kind, data in NEW_OBJECTS),
        bytes([OFFSET_DELTA]) + appending(b"new", b"er"),
        bytes([ID_DELTA]) + object_id(BLOB, b"stored") + appending(b"stored", b" away"),
    ]
)


@cache
def _repository():
    folder = tempfile.TemporaryDirectory(prefix="radkit-fuzz-")
    objects = Objects(folder.name)
    objects.add(STORED_OBJECTS)
    return objects, folder


def serve_commands(data):
    header = f"git-upload-pack /{RID.bare}\0\0version=2\0".encode()
    request = read_request(ScriptedChannel(b"%04x" % (len(header) + 4) + header + data))
    upload_pack(request, lambda prefixes: {"refs/rad/id": STORED}, _repository()[0], Tracer())


def read_reply(data):
    conversation = Conversation(ScriptedChannel(data), RID, 1 << 20, Tracer())
    with Incoming(_repository()[0], [STORED]) as incoming:
        conversation.ls_refs(["refs/"])
        conversation.fetch([NEW], [STORED], incoming)


def receive_entries(data):
    """Entries come as a kind and plain bytes, because no mutation would get past zlib and the checksum."""
    entries = [b""]
    for record in filter(None, data.split(SEPARATOR)):
        kind, base, content = record[0] & 7, 0, record[1:]
        if kind == OFFSET_DELTA:
            base = len(entries[-1])
        elif kind == ID_DELTA:
            base, content = content[:20], content[20:]
        entries.append(entry_header(kind, len(content), base) + zlib.compress(content))

    with Incoming(_repository()[0], [STORED]) as incoming:
        incoming.receive([pack_of(*entries[1:])])
        ids = set(incoming.packs()[-1].listing().ids)
        for oid in ids:
            assert object_id(*incoming.read(oid)) == oid
            incoming.is_complete([oid])
        again = b"".join(PackWriter(incoming, Selection(ids)).chunks())
        incoming.receive([again])
        assert set(incoming.packs()[-1].listing().ids) == ids
