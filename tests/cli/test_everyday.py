"""The everyday commands, as a user types them."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from radkit.analysis import Trace
from radkit.cli import main
from radkit.cli.tui import node_of_its_own
from radkit.control.client import Client
from radkit.node.home import Home
from radkit.protocol.service import ledger
from tests.cli.running import RADKIT, run
from tests.support.repos import signer_named

ABSENT = "rad:z3gavCdYbXD4nt67k8tfP9vAEArdE"
STRANGER = str(signer_named("stranger").nid)


@pytest.fixture
def home(short_path, monkeypatch):
    monkeypatch.setenv("RADKIT_HOME", str(short_path / "home"))
    return Home(short_path / "home")


@pytest.fixture
def radkit(home):
    """What a command prints, decoded if it is JSON."""

    def printed(*arguments, status=0):
        result = run(*arguments, status=status)
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return printed


@pytest.fixture
def start_node(home):
    """`radkit node` in a process of its own. It has started once it has logged that it listens."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [*RADKIT, "node", "--listen", "127.0.0.1:0", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, next(line for line in process.stdout if "listening on" in line)

        yield start


def test_help_lists_every_command(radkit):
    text = radkit("--help")
    for name in main.list_commands(None):
        assert f"\n  {name} " in text
    assert "No such command" in radkit("stauts", status=2)


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("start", "`radkit node`"),
        ("push", "`radkit publish`"),
        ("--home a status", "after the command"),
        ("stop seed", "use --home DIR"),
    ],
)
def test_a_near_miss_gets_a_hint(radkit, typed, hint):
    assert hint in radkit(*typed.split(), status=2)


def test_a_wait_must_be_a_number(radkit):
    assert "not a number" in radkit("stop", "--timeout", "nan", status=2)
    assert "not a number" in radkit("status", "--wait", "nan", status=2)


def test_a_home_under_the_name_of_no_user_is_a_path_like_any_other(radkit, monkeypatch):
    assert "no home at" in radkit("status", "--home", "~no-such-user/home", status=1)
    monkeypatch.setenv("RADKIT_HOME", "~no-such-user/home")
    assert "No node is running" in radkit("stop")
    assert "No such file" in radkit("trace", "show", "~no-such-user/trace", status=1)


def test_the_inspectors_own_node_runs_no_code_from_the_current_folder(home, tmp_path, monkeypatch):
    (tmp_path / "click.py").write_text("raise SystemExit('Error: planted')")
    monkeypatch.chdir(tmp_path)
    Home.create(home.path, "laptop", listen=())
    with node_of_its_own(home.path):
        assert Client.for_home(home).config()["alias"] == "laptop"


def test_a_suggested_command_names_a_home_that_is_not_the_default(radkit, short_path):
    assert "`radkit node`" in radkit("init")
    other = short_path / "a b"
    assert f"`radkit init --home '{other}'`" in radkit("status", "--home", other, status=1)
    assert f"`radkit node --home '{other}'`" in radkit("init", "--home", other)
    assert f"`radkit node --home '{other}'`" in radkit("peers", "--home", other, status=1)


def test_init_makes_a_quiet_home_and_never_a_second(radkit, home):
    assert "radkit init" in radkit("status", status=1)
    assert "space" in radkit("init", "--alias", "two words", status=2)
    assert not home.path.exists()
    assert str(radkit("init", "--alias", "laptop")).count(str(home.load_node_id())) == 1
    config = radkit("config", "--json")
    assert (config["node"]["alias"], config["node"]["network"], config["preferredSeeds"]) == (
        "laptop",
        "test",
        [],
    )
    assert "node.limits.fetchTimeout" in radkit("config")
    assert "already a home" in radkit("init", status=1)


def test_only_join_selects_the_public_network(radkit):
    radkit("init", "--join")
    assert radkit("config", "--json")["node"]["network"] == "main"


def test_config_names_a_mistake_and_keeps_warnings_out_of_the_json(radkit, home):
    home.path.mkdir()
    home.config_path.write_bytes(b'\xef\xbb\xbf{"node": {"alias": "laptop",\r\n "wrokers": 2}}\r\n')
    assert radkit("config", "--json")["node"]["alias"] == "laptop"
    assert "wrokers" in radkit("config")
    assert list(home.path.iterdir()) == [home.config_path]
    home.config_path.write_text("")
    assert "config.json: the file is empty" in radkit("config", status=1)


def test_with_no_node_running(radkit, source):
    radkit("init")
    assert radkit("status", "--json", status=3)["running"] is False
    assert "not running" in radkit("status", "--wait", 0.05, status=3)
    assert "No node is running" in radkit("stop")
    assert "takes effect" in radkit("seed", ABSENT, "--scope", "followed")
    for command in (["peers"], ["fetch", ABSENT], ["connect", f"{STRANGER}@127.0.0.1:1"]):
        assert "start one with `radkit node`" in radkit(*command, status=1)
    assert "Published notes" in radkit("publish", source.path, "--description", "[b]\x1b[2Jx")
    assert "Nothing new" in radkit("publish", source.path)
    listing = radkit("repos")
    assert "(not fetched)" in listing
    assert r"[b]\x1b[2Jx" in listing
    assert "No longer" in radkit("unseed", ABSENT)
    assert "Blocked" in radkit("block", STRANGER)
    assert radkit("peers", "--policies", "--json") == [{"nid": STRANGER, "alias": "", "policy": "block"}]


def test_a_clone_from_an_address_needs_no_running_node(radkit, home, make_node, source, tmp_path):
    laptop = make_node()
    rid = laptop.publish(source.path).rid
    radkit("init")
    assert "Cloned" in radkit("clone", rid, tmp_path / "copy", "--from", laptop.address)
    assert (tmp_path / "copy" / "README").read_text() == "hello\n"
    assert not home.socket_path.exists()


def test_a_day_with_a_running_node(radkit, home, make_node, source, tmp_path, monkeypatch):
    laptop, node = make_node(alias="laptop"), make_node(home)
    rid = laptop.publish(source.path).rid
    assert str(node.address) in radkit("status")
    assert "No peers" in radkit("peers")
    radkit("connect", laptop.address)
    [peer] = radkit("peers", "--json")
    assert (peer["nid"], peer["state"], peer["address"]) == (
        str(laptop.nid),
        "connected",
        str(laptop.address.address),
    )
    assert "radkit seed" in radkit("fetch", rid, status=1)

    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    radkit("clone", rid)
    assert (tmp_path / "work" / "notes" / "README").exists()
    assert "not an empty folder" in radkit("clone", rid, status=1)
    assert "up to date" in radkit("fetch", rid, laptop.nid)
    assert radkit("fetch", rid, "--json") == {"rid": str(rid), "name": "notes", "clone": False, "updated": []}
    [repo] = radkit("repos", "--json")
    assert (repo["rid"], repo["head"]) == (str(rid), source.git("rev-parse", "HEAD"))
    assert "laptop" in radkit("peers")

    assert "Following" in radkit("follow", laptop.nid)
    assert "is now neither" in radkit("unfollow", laptop.nid)
    assert "Disconnected" in radkit("disconnect", laptop.nid)
    assert "Stopped" in radkit("stop")
    assert node.wait(timeout=10)


def test_peers_shows_an_alias_that_is_not_saved_yet_and_whole_seconds(radkit, home, make_node, monkeypatch):
    monkeypatch.setattr(ledger, "SAVE_DELAY_MS", 3_600_000)
    make_node(home).connect(make_node(alias="laptop"))
    assert re.search(r" laptop .* connected +\d+ s$", radkit("peers"), re.M)


@pytest.mark.parametrize("command", ["demo", "node"])
def test_a_trace_cannot_go_to_standard_output(radkit, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "needs a file" in radkit(command, "--trace", "-", status=2)
    assert not (tmp_path / "-").exists()


def test_pull_updates_a_working_copy_and_never_loses_work(radkit, short_path, make_node, source, tmp_path):
    odd_home = short_path / "a=b %c"
    laptop, node, copy = make_node(), make_node(odd_home), tmp_path / "copy"

    def on_node(*arguments, status=0):
        return radkit(*arguments, "--home", odd_home, status=status)

    def publish_and_fetch(text):
        source.commit({"README": text})
        node.fetch(laptop.publish(source.path).rid, laptop)

    assert "no remote 'rad'" in on_node("pull", source.path, status=1)
    node.clone(laptop.publish(source.path).rid, copy, laptop)
    publish_and_fetch("second\n")
    on_node("pull", copy)
    assert (copy / "README").read_text() == "second\n"
    assert "not a delegate" in on_node("publish", copy)

    (copy / "README").write_text("mine\n")
    publish_and_fetch("third\n")
    assert "could not update" in on_node("pull", copy, status=1)
    assert (copy / "README").read_text() == "mine\n"
    radkit("init")
    assert "right home" in radkit("pull", copy, status=1)


def test_clone_shows_a_progress_bar_on_a_terminal(home, make_node, source, tmp_path):
    laptop = make_node()
    make_node(home)
    command = [
        *RADKIT,
        "clone",
        str(laptop.publish(source.path).rid),
        tmp_path / "c",
        "--from",
        str(laptop.address),
    ]
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(
        command, stdout=terminal, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(terminal)
        with suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    assert process.returncode == 0
    assert b" objects, " in shown


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_node_makes_a_home_and_stops_cleanly_on_a_signal(start_node, home, tmp_path, number):
    process, line = start_node("--trace", tmp_path / "trace.jsonl", "--log-logger", "structured", "--force")
    assert json.loads(line)["event"] == "wire.listening"
    process.send_signal(signal.SIGHUP)
    assert Client.for_home(home).node_id() == str(home.load_node_id())
    process.send_signal(number)
    assert process.wait() == 0
    assert "node.stopped" in process.stdout.read()
    assert not home.socket_path.exists()
    assert Trace.load(tmp_path / "trace.jsonl")[-1].name == "node.stopped"


def test_node_refuses_a_second_and_starts_again_after_a_crash(start_node, radkit, home):
    first, _ = start_node()
    second = subprocess.run([*RADKIT, "node", "--force"], capture_output=True, text=True)
    assert (second.returncode, second.stderr) == (1, f"Error: a node is already running in {home.path}\n")
    first.kill()
    first.wait()
    assert home.socket_path.exists()
    third, _ = start_node()
    third.stdout.close()  # Nobody reads the log, and the node does not mind.
    radkit("seed", ABSENT)
    radkit("stop")
    assert third.wait() == 0


def test_a_port_that_is_taken_gets_a_remedy(make_node, home):
    taken = str(make_node().listen_addresses[0])
    second = subprocess.run([*RADKIT, "node", "--listen", taken], capture_output=True, text=True)
    assert second.returncode == 1
    assert second.stderr.endswith("already in use; choose another address with --listen\n")


def test_node_takes_another_configuration_and_key(start_node, home, short_path, monkeypatch):
    other = Home.create(short_path / "other", "elsewhere", passphrase="secret")
    monkeypatch.setenv("RAD_PASSPHRASE", "secret")
    start_node("--config", other.config_path, "--secret", other.key_path, "--log-level", "INFO")
    client = Client.for_home(home)
    assert (client.config()["alias"], client.node_id()) == ("elsewhere", str(other.load_node_id()))


@pytest.mark.parametrize("saved", [b"secret", b"secret\n", b"\xef\xbb\xbfsecret\r\n"])
def test_node_takes_its_key_and_passphrase_from_systemd(start_node, home, short_path, monkeypatch, saved):
    other = Home.create(short_path / "other", "elsewhere", passphrase="secret")
    (short_path / "dev.radicle.node.secret").write_bytes(other.key_path.read_bytes())
    (short_path / "dev.radicle.node.passphrase").write_bytes(saved)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(short_path))
    start_node()
    assert Client.for_home(home).node_id() == str(other.load_node_id())


def test_node_starts_without_the_heavy_libraries():
    code = "import sys, radkit.cli.node; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "radkit.node.engine" in loaded
    assert not loaded & {"cryptography", "dulwich", "rich", "textual", "subprocess", "radkit.analysis"}


def test_a_reader_that_has_left_is_no_error_to_shout_about(radkit):
    radkit("init")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*RADKIT, "config"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
