"""Our server, judged by what `git` makes of its packs and by what `git rev-list` says they should hold."""

import os
import random
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from dulwich.protocol import pkt_line
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.client import Conversation, NotOurRefError
from radkit.git.pack.format import BLOB
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.objects import Objects
from radkit.git.pktline import DIVIDER, FLUSH, encode_lines
from radkit.git.server import read_request, upload_pack
from radkit.protocol.worker import FetchError
from radkit.trace.tracer import Tracer
from tests.support.packs import RID, Bare, edits, spy_on_reads
from tests.support.pipes import ScriptedChannel, SocketChannel

HEADER = pkt_line(f"git-upload-pack /{RID.bare}\0\0version=2\0".encode())


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    repository = Bare(tmp_path_factory.mktemp("small"))
    repository.commit(*edits(5))
    return repository


def command(name, *arguments):
    return encode_lines([f"command={name}", "agent=git/2"]) + DIVIDER + encode_lines(arguments) + FLUSH


def answer(repository, *commands):
    channel = ScriptedChannel(HEADER + b"".join(commands))
    repository.serve(channel)
    return channel.sent


def pull(source, target, wants, haves=()):
    with source.served() as channel:
        return target.fetch(channel, wants, haves)


@pytest.mark.parametrize(
    "header",
    ["/{}\0\0version=2\0", "/rad:{}\0\0version=2\0", "/{}\0host=seed.example:8776\0\0version=2\0"],
)
def test_a_header_names_the_repository(header):
    data = pkt_line(("git-upload-pack " + header.format(RID.bare)).encode())
    assert read_request(ScriptedChannel(data, step=1)).rid == RID


@pytest.mark.parametrize(
    "header",
    ["/{}.git\0\0version=2\0", "{}\0\0version=2\0", "/{}\0", "/{}\0\0version=1\0", "/z0\0\0version=2\0"],
)
def test_a_bad_header_is_refused_without_a_word(header):
    channel = ScriptedChannel(pkt_line(("git-upload-pack " + header.format(RID.bare)).encode()))
    with pytest.raises(FetchError) as caught:
        read_request(channel)
    assert (caught.value.kind, channel.sent) == ("corrupt", b"")


def test_listings_follow_their_prefixes(source):
    tip = source.commit(*edits(1))
    for name in ("refs/heads/mainly", "refs/tags/v1", "refs/heads/größe"):
        source.git("update-ref", name, tip.hex())
    with source.served() as channel:
        conversation = Conversation(channel, RID, 1 << 20, Tracer())
        overlapping = conversation.ls_refs(["refs/heads/main", "refs/heads/ma", "refs/tags"])
        none, everything = conversation.ls_refs(["refs/notes"]), conversation.ls_refs([])
    assert list(overlapping) == ["refs/heads/main", "refs/heads/mainly", "refs/tags/v1"]
    assert none == {}
    assert everything == source.refs()


@pytest.mark.parametrize("layout", ["loose", "packed", "by-id", "several"])
def test_a_clone_holds_exactly_what_is_reachable(source, target, layout):
    changes = edits(6 if layout == "loose" else 120)
    source.commit(*changes[:-3])
    source.commit({"secret": b"not on main"}, branch="other", start="main~1")
    if layout != "loose":
        source.git("-c", f"repack.useDeltaBaseOffset={layout != 'by-id'}", "repack", "-adfq")
    tip = source.commit(*changes[-3:])
    if layout != "loose":
        source.git("repack", "-dq" if layout == "several" else "-adq")
    assert pull(source, target, [tip]) == source.reachable("main")
    target.verify(tip)


def test_a_pull_brings_only_what_is_new_and_keeps_deltas_thin(source, target):
    text = os.urandom(50_000)
    old = source.commit(*edits(20), {"big": text + b"an ending"})
    pull(source, target, [old])
    new = source.commit({"big": text})
    source.git("repack", "-adfq")
    assert len(answer(source, command("fetch", "thin-pack", f"want {new.hex()}", f"have {old.hex()}"))) < 2000
    assert len(answer(source, command("fetch", f"want {new.hex()}", f"have {old.hex()}"))) > 50_000
    assert pull(source, target, [new], [old]) == source.reachable("main", "^main~1")
    target.verify(new)


@pytest.mark.parametrize("tidy", [["count-objects"], ["repack", "-adfq"]], ids=["loose", "packed"])
def test_a_few_edits_to_a_large_file_make_a_small_pack(source, target, tidy):
    lines = [os.urandom(30).hex().encode() for _ in range(3000)]
    old = source.commit({"folder/big": b"\n".join(lines)})
    pull(source, target, [old])
    new = source.commit(
        {"folder/big": b"\n".join([*lines[:5], b"one", *lines[5:2900], b"two", *lines[2900:]])}
    )
    source.git(*tidy)
    assert len(answer(source, command("fetch", "thin-pack", f"want {new.hex()}", f"have {old.hex()}"))) < 1000
    pull(source, target, [new], [old])
    target.verify(new)


def test_a_moved_directory_is_not_sent_again(source, target):
    files = {f"file{number}": b"%d" % number for number in range(10)}
    old = source.commit({f"here/{name}": data for name, data in files.items()})
    pull(source, target, [old])
    new = source.commit({"here": None} | {f"there/{name}": data for name, data in files.items()})
    assert pull(source, target, [new], [old]) == {new, source.tip("main^{tree}")}


@pytest.mark.parametrize("step", [60, 0, -60], ids=["rising", "stopped", "falling"])
def test_any_wants_and_haves_give_a_complete_copy_whatever_the_clocks_say(source, tmp_path, step):
    generator = random.Random(step)
    changes = edits(110)
    tips = [source.commit(*changes[:70], step=step)]
    for number in range(8):
        start, merge = (f"{generator.choice(tips).hex()}~{generator.randrange(3)}" for _ in range(2))
        chosen = generator.sample(changes, 4)  # Out of order, so that old files come back.
        tips.append(source.commit(*chosen, branch=f"b{number}", start=start, merge=merge, step=step))
    source.git("repack", "-adfq")

    for number in range(5):
        target = Bare(tmp_path / f"target{number}")
        haves, wants = generator.sample(tips, 2), generator.sample(tips, 3)
        assert pull(source, target, haves) == source.reachable(*(tip.hex() for tip in haves))
        assert pull(source, target, wants, haves) <= source.reachable(*(tip.hex() for tip in wants))
        target.verify(*wants)


def test_what_was_worked_out_for_one_clone_is_reused_only_where_it_is_right(source, tmp_path, monkeypatch):
    source.commit(*edits(80))
    side = source.commit({"side": b"only here"}, branch="side", start="main~5")
    pull(source, Bare(tmp_path / "first"), [source.tip(), side])
    tip = source.commit({"new": b"file"})

    reads = spy_on_reads(monkeypatch)
    assert pull(source, Bare(tmp_path / "more"), [tip, side]) == source.reachable("main", "side")
    assert len(reads) < 10
    assert pull(source, Bare(tmp_path / "less"), [tip]) == source.reachable("main")
    assert pull(source, Bare(tmp_path / "older"), [source.tip("main~9")]) == source.reachable("main~9")


@pytest.mark.parametrize("learnt_by", ["serving", "cloning"])
def test_what_was_worked_out_survives_a_restart_and_damage_to_it_does_no_harm(
    source, target, tmp_path, monkeypatch, learnt_by
):
    old = source.commit(*edits(3, seed=1))
    tip = source.commit(*edits(500))
    # In two steps, so that the closure has an edge, which a clone has to go beyond.
    pull(source, target, [old])
    pull(source, target, [tip], [old])
    target.git("update-ref", "refs/heads/main", tip.hex())
    target.objects.maintain()
    server = source if learnt_by == "serving" else target

    server.objects = Objects(server.path / "objects")
    reads = spy_on_reads(monkeypatch)
    assert pull(server, Bare(tmp_path / "first"), [tip]) == source.reachable("main")
    assert len(reads) < 500

    file = server.path / "objects/info/radkit-closure"
    damaged = file.read_bytes().replace(source.tip("main~7"), bytes(20))
    file.unlink()
    file.write_bytes(damaged)
    server.objects.close()
    assert pull(server, Bare(tmp_path / "second"), [tip]) == source.reachable("main")
    assert len(reads) > 1500


def test_a_larger_history_beside_it_does_not_make_a_known_one_be_walked_again(source, tmp_path, monkeypatch):
    small, large = source.commit(*edits(60)), source.commit(*edits(120, seed=1), branch="other")
    for number, tip in enumerate([small, large]):
        pull(source, Bare(tmp_path / str(number)), [tip])
    reads = spy_on_reads(monkeypatch)
    assert pull(source, Bare(tmp_path / "again"), [small]) == source.reachable("main")
    assert len(reads) < 10


def test_what_one_peer_wanted_and_had_does_not_leak_into_the_next_peer_s_pack(source, target, tmp_path):
    tip = source.commit(*edits(80))
    dropped = source.commit({"password": b"pushed by mistake"}, branch="other")
    pull(source, target, [dropped])
    pull(source, target, [tip, dropped], [dropped])
    source.git("update-ref", "-d", "refs/heads/other")
    assert pull(source, Bare(tmp_path / "next"), [tip]) == source.reachable("main")


def test_clones_that_come_together_share_one_walk(source, monkeypatch):
    tip = source.commit(*edits(400))
    reads = spy_on_reads(monkeypatch)
    objects, others = source.objects, []
    with ThreadPoolExecutor(2) as pool:

        def let_others_in():
            if not others:
                others.extend(pool.submit(objects.reach.select, objects, [tip], []) for _ in range(2))
                wait(others, timeout=0.1)

        first = objects.reach.select(objects, [tip], [], let_others_in)
    assert [other.result().objects for other in others] == [first.objects] * 2
    assert len(reads) < 1.5 * len(first.objects)


def test_a_long_walk_shows_signs_of_life(small, target, monkeypatch):
    monkeypatch.setattr("radkit.git.server._KEEP_ALIVE_SECONDS", -1)
    assert b"packfile\n0005\1" in answer(small, command("fetch", f"want {small.tip().hex()}", "done"))
    assert pull(small, target, [small.tip()]) == small.reachable("main")


def test_anything_that_a_ref_reaches_may_be_wanted_and_is_in_the_pack(source, target):
    tip = source.commit(*edits(4))
    source.git("tag", "-a", "-m", "one", "v1", "main~1")
    wants = [source.tip(name) for name in ("v1", "main~2", "main:part0", "main:part1/inner1/file1")]
    pull(source, target, [tip])
    assert pull(source, target, wants, [tip]) >= set(wants)


def test_what_no_ref_reaches_is_not_served_and_the_stream_lives_on(source, target):
    tip = source.commit(*edits(2))
    dropped = source.commit({"password": b"pushed by mistake"})
    source.git("update-ref", "refs/heads/main", tip.hex())
    hidden = [dropped, source.tip(f"{dropped.hex()}:password"), source.tip(f"{dropped.hex()}:"), bytes(20)]
    with source.served() as channel, Incoming(target.objects) as incoming:
        conversation = Conversation(channel, RID, 1 << 20, Tracer())
        for oid in hidden:
            with pytest.raises(NotOurRefError) as caught:
                conversation.fetch([tip, oid], [], incoming)
            assert caught.value.oid == oid
        conversation.fetch([tip], [bytes(20)], incoming)
        assert incoming.is_complete([tip])


def test_a_delta_against_an_unreachable_object_is_sent_whole(source, target):
    text = os.urandom(5000)
    tip = source.commit({"file": text})
    source.commit({"file": text + b"secret"}, branch="dropped", start="main")
    source.git("repack", "-adfq")
    source.git("update-ref", "-d", "refs/heads/dropped")
    assert pull(source, target, [tip]) == source.reachable("main")
    target.verify(tip)


def test_a_repack_between_two_fetches_does_no_harm(source, target):
    old = source.commit(*edits(60))
    pull(source, target, [old])
    new = source.commit(*edits(60, seed=1))
    source.git("gc", "--quiet", "--prune=now")
    pull(source, target, [new], [old])
    target.verify(new)


def test_a_damaged_repository_fails_the_stream_and_is_named_as_the_cause(source):
    tip = source.commit({"file": b"content"})
    blob = source.tip("main:file").hex()
    (source.path / "objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(FetchError, match=f"damaged repository.*{blob}") as caught:
        answer(source, command("fetch", f"want {tip.hex()}", "done"))
    assert caught.value.kind == "storage"


def test_without_done_the_haves_are_acknowledged(small):
    want, old = f"want {small.tip().hex()}", small.tip("main~1").hex()
    assert answer(small, command("fetch", want, f"have {'1' * 40}")).endswith(b"NAK\n0000")
    reply = answer(small, command("fetch", want, f"have {old}", f"have {'1' * 40}"))
    assert encode_lines(["acknowledgments", f"ACK {old}", "ready"]) + DIVIDER + b"000dpackfile\n" in reply


def test_a_shallow_clone_is_refused_in_words(small):
    channel = ScriptedChannel(HEADER + command("fetch", f"want {small.tip().hex()}", "deepen 1", "done"))
    with pytest.raises(FetchError, match="deepen 1"):
        small.serve(channel)
    assert b"ERR upload-pack: 'deepen 1' is not supported" in channel.sent


def test_an_endless_command_is_refused(small):
    with pytest.raises(FetchError, match="limit of 600,000 lines"):
        answer(small, b"0006ab" * 600_001)


@pytest.mark.parametrize("by_offset", ["true", "false"])
def test_git_itself_clones_and_pulls(source, target, by_offset):
    changes = edits(100)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"git://127.0.0.1:{listener.getsockname()[1]}/{RID.bare}"
        options = ["-c", f"repack.useDeltaBaseOffset={by_offset}", "-c", "fetch.unpackLimit=1"]
        for part in (changes[:60], changes[60:]):
            tip = source.commit(*part)
            source.git("repack", "-adfq")
            with subprocess.Popen(
                ["git", *options, "-C", target.path, "fetch", "-q", url, "main:main"]
            ) as git:
                connection, _ = listener.accept()
                with connection:
                    source.serve(SocketChannel(connection))
            assert (git.returncode, target.tip()) == (0, tip)
    target.verify(tip)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.data())
def test_any_request_gives_an_answer_or_our_own_error(small, data):
    refs = {"refs/heads/main": small.objects.add([(BLOB, b"stands for a ref")])[0]}
    oid = st.sampled_from([refs["refs/heads/main"].hex(), "0" * 40, "f" * 39, ""])
    line = st.one_of(
        st.sampled_from(["command=fetch", "command=ls-refs", "done", "thin-pack", "ref-prefix ", "peel"]),
        st.builds("{} {}".format, st.sampled_from(["want", "have", "ref-prefix"]), oid),
    )
    piece = st.one_of(
        line.map(lambda text: encode_lines([text])),
        st.sampled_from([FLUSH, DIVIDER, b"0002", b"0004", b"ffff"]),
        st.binary(max_size=8).map(pkt_line),
        st.binary(max_size=8),
        st.builds(lambda name, lines: command(name, *lines), st.just("fetch"), st.lists(line, max_size=3)),
    )
    request = data.draw(st.sampled_from([HEADER, HEADER, b""])) + b"".join(data.draw(st.lists(piece)))
    channel = ScriptedChannel(request, data.draw(st.integers(1, 200)))
    try:
        upload_pack(read_request(channel), lambda prefixes: refs, small.objects, Tracer())
    except FetchError as error:
        assert error.kind in ("corrupt", "reset")
    else:
        assert channel.sent.startswith(b"000eversion 2\n")
