import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.protocol.address import Address
from radkit.protocol.config import Config, ConfigError, Overlay, parse_config
from radkit.protocol.policy import Seeding
from radkit.protocol.sizes import format_size, parse_size
from tests.support.damage import damaged
from tests.support.vectors import DATA, vector

SAMPLES = {path.name: path.read_bytes() for path in sorted((DATA / "configs").iterdir())}
PEER = vector("identity")["node_id"] + "@seed.invalid:8776"

EVERY_KEY = {
    "alias": "seed",
    "userAgent": "/custom:1/",
    "listen": ["[::1]:1"],
    "peers": {"type": "static"},
    "connect": [PEER],
    "externalAddresses": ["seed.invalid:2"],
    "proxy": "127.0.0.1:3",
    "onion": {"mode": "proxy", "address": "127.0.0.1:4"},
    "i2p": {"mode": "forward"},
    "network": "test",
    "log": "DEBUG",
    "relay": "never",
    "limits": {
        "routingMaxSize": 5,
        "routingMaxAge": 6,
        "gossipMaxAge": 7,
        "fetchConcurrency": 8,
        "maxOpenFiles": 9,
        "rate": {
            "inbound": {"fillRate": 0.5, "capacity": 10},
            "outbound": {"fillRate": 11.0, "capacity": 12},
        },
        "connection": {"inbound": 13, "outbound": 14},
        "fetchPackReceive": "1.5 GiB",
        "fetchTimeout": 15,
    },
    "workers": 16,
    "seedingPolicy": {"default": "allow", "scope": "followed"},
    "database": {"sqlite": {"pragma": {"journalMode": "DELETE", "synchronous": "FULL"}}},
    "fetch": {"signedReferences": {"featureLevel": {"minimum": "parent"}}},
    "secret": "/etc/radicle/key",
}


def config_with(**node):
    return parse_config(json.dumps({"node": {"alias": "seed"} | node}))


def includes(whole, part):
    if isinstance(part, dict):
        return all(includes(whole[key], value) for key, value in part.items())
    return whole == part


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_load_with_nothing_lost(name):
    config = parse_config(SAMPLES[name])
    assert config.warnings == ()
    assert includes(config.to_json(), json.loads(SAMPLES[name]))


def test_the_defaults_are_those_that_radicle_writes_out():
    assert parse_config(SAMPLES["minimal.json"]).node == parse_config(SAMPLES["laptop-2025.json"]).node


def test_every_key_is_read_and_written_back():
    config = config_with(**EVERY_KEY)
    node = config.node
    assert (config.warnings, node.to_json()) == ((), EVERY_KEY)
    assert node.listen == (Address("::1", 1),)
    assert node.onion == Overlay("proxy", Address("127.0.0.1", 4))
    assert node.limits.fetch_pack_receive == 3 << 29
    assert node.seeding_policy == Seeding("allow", "followed")
    assert node.minimum_feature_level == "parent"


def test_a_new_home_dials_nobody_unless_it_joins():
    quiet, joined = Config.new("laptop"), Config.new("laptop", join=True)
    assert (quiet.node.network, quiet.node.peers.type, quiet.persistent_peers) == ("test", "static", ())
    assert [address.host for address in quiet.node.listen] == ["127.0.0.1"]
    assert (joined.node.network, joined.node.peers.type) == ("main", "dynamic")
    assert len({peer.nid for peer in joined.persistent_peers}) == 2
    assert parse_config(json.dumps(joined.to_json())) == joined


def test_preferred_seeds_are_persistent_peers_once_each():
    other = PEER.replace("seed", "mirror")
    document = {"preferredSeeds": [PEER, other], "node": {"alias": "a", "connect": [PEER]}}
    assert list(map(str, parse_config(json.dumps(document)).persistent_peers)) == [PEER, other]


def test_who_relays():
    public = ["seed.invalid:1"]
    assert config_with(relay="always").node.is_relay
    assert config_with(externalAddresses=public).node.is_relay
    assert not config_with().node.is_relay
    assert not config_with(relay="never", externalAddresses=public).node.is_relay


@pytest.mark.parametrize(
    ("legacy", "modern", "warns"),
    [
        (
            {"policy": "allow", "scope": "followed", "seedingPolicy": {"default": "block"}},
            {"seedingPolicy": {"default": "allow", "scope": "followed"}},
            True,
        ),
        ({"policy": "block", "scope": "all", "seedingPolicy": {"default": "allow"}}, {}, True),
        ({"policy": "allow"}, {}, True),
        ({"relay": True}, {}, True),
        ({"relay": False}, {}, True),
        ({"relay": "sometimes"}, {}, True),
        ({"peers": {"type": "dynamic", "target": 8}}, {}, False),
        ({"seedingPolicy": {"default": "block", "scope": "followed"}}, {}, False),
        (
            {"seedingPolicy": {"default": "allow"}},
            {"seedingPolicy": {"default": "allow", "scope": "all"}},
            False,
        ),
        ({"db": {"journalMode": "rollback"}}, {}, False),
        ({"onion": None, "i2p": None, "proxy": None, "secret": None}, {}, False),
        ({"userAgent": None}, {"userAgent": "/radicle/"}, False),
        ({"log": "debug"}, {"log": "DEBUG"}, False),
        ({"externalAddresses": ["2001:db8::7:8776"]}, {"externalAddresses": ["[2001:db8::7]:8776"]}, False),
    ],
)
def test_legacy_spellings(legacy, modern, warns):
    config = config_with(**legacy)
    assert (config.node, bool(config.warnings)) == (config_with(**modern).node, warns)


def test_an_unknown_key_is_ignored_with_a_suggestion():
    config = config_with(Listen=["127.0.0.1:1"], limits={"fetch_timeout": 1}, colour="red")
    assert config.node == config_with().node
    assert config.warnings == (
        "config.json: 'node.Listen' is not a setting, and is ignored; did you mean \"listen\"?",
        "config.json: 'node.colour' is not a setting, and is ignored",
        "config.json: 'node.limits.fetch_timeout' is not a setting, and is ignored;"
        ' did you mean "fetchTimeout"?',
    )


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"alias": "two words"}, "node.alias: the alias 'two words' has a space"),
        ({"alias": 7}, "node.alias: expected text in quotes, not 7"),
        ({"listen": "127.0.0.1:1"}, "node.listen: expected a list"),
        ({"listen": ["127.0.0.1:1", "localhost:1"]}, "node.listen[1]: 'localhost:1' must be an IP address"),
        ({"connect": ["seed.invalid:1"]}, "node.connect[0]: 'seed.invalid:1' is not a peer address"),
        ({"externalAddresses": ["a.invalid:1"] * 17}, "node: externalAddresses has more than 16"),
        ({"network": "tset"}, 'node.network: "tset" is not one of "main", "test"; did you mean "test"?'),
        ({"peers": "static"}, "node.peers: expected an object"),
        ({"peers": {"typ": "static"}}, 'node.peers.type is missing (is "typ" a typo?)'),
        ({"workers": "8"}, 'node.workers: expected a whole number, not "8"'),
        ({"workers": True}, "node.workers: expected a whole number, not true"),
        ({"workers": 10**6}, "node.workers: must be at most 1024"),
        ({"limits": {"fetchConcurrency": 0}}, "node.limits.fetchConcurrency: must be at least 1, not 0"),
        ({"limits": {"fetchPackReceive": "1,5 GB"}}, "node.limits.fetchPackReceive: '1,5 GB' is not a size"),
        (
            {"limits": {"rate": {"inbound": {"fillRate": float("nan"), "capacity": 1}}}},
            "node.limits.rate.inbound.fillRate: must be at least 0, not NaN",
        ),
        ({"onion": {"mode": "proxy"}}, 'node.onion: the mode "proxy" needs an "address"'),
        ({"seedingPolicy": {"default": "allow", "scope": "some"}}, 'node.seedingPolicy.scope: "some" is not'),
        ({"userAgent": "radkit"}, "node.userAgent: the user agent 'radkit' is not of the form"),
    ],
)
def test_a_bad_value_is_named(node, message):
    with pytest.raises(ConfigError) as caught:
        config_with(**node)
    assert str(caught.value).startswith(f"config.json: {message}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"[]", "expected an object"),
        (b"{}", "node is missing"),
        (b'{"node": {}}', "node.alias is missing"),
        (b'{\n"node": {"alias": "a",\n}}', "comma after the last item"),
        (b'{\n// mine\n"node": {}}', "line 2, column 1: JSON does not allow comments"),
        ('{"node": {"alias": “a”}}'.encode(), "straight double quotes"),
        (b'{"node": {"alias": "a"\n"log": "INFO"}}', "line 2, column 1: this is not JSON .*delimiter"),
        (b'{"node": {"alias": "a"', "ends too early"),
        (b'{"node": {"alias": "a", "alias": "b"}}', '"alias" is given twice'),
        ('{"node":\n{"alias": "café"}}'.encode("cp1252"), "line 2 is not UTF-8"),
        pytest.param(b"[" * 100_000, "nests too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_named(content, message):
    with pytest.raises(ConfigError, match=f"^here.json: .*{message}"):
        parse_config(content, "here.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    clean = SAMPLES["seed-2026.json"]
    assert parse_config(clean.decode().replace("\n", "\r\n").encode(encoding)) == parse_config(clean)


@pytest.mark.parametrize(
    ("written", "size"),
    [("500.0 MiB", 500 << 20), ("1.5GB", 1_500_000_000), ("2 kib", 2048), ("3M", 3_000_000), ("17", 17)],
)
def test_sizes(written, size):
    assert parse_size(written) == size


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**20), st.sampled_from([1, 100, 2**9, 10**6, 2**30]))
def test_a_size_reads_back_exactly(count, unit):
    assert parse_size(format_size(count * unit)) == count * unit


def is_refused_or_reads_back(content):
    try:
        config = parse_config(content)
    except ConfigError:
        return True
    return parse_config(json.dumps(config.to_json())).node == config.node


@settings(derandomize=True, deadline=None, max_examples=200)
@given(damaged([json.dumps({"node": EVERY_KEY}).encode()]))
def test_a_damaged_file_gives_only_a_config_error(content):
    assert is_refused_or_reads_back(content)


def places(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize(
    "stranger",
    [None, True, -1, 1e999, 10**400, "", "\ud800", [], [[]], {}, {"": {}}],
    ids=lambda value: ascii(value)[:9],
)
def test_any_value_in_any_place_gives_only_a_config_error(stranger):
    document = json.loads(SAMPLES["seed-2026.json"]) | {"node": json.loads(json.dumps(EVERY_KEY))}
    document["node"] |= {"policy": "allow", "scope": "all"} if stranger is None else {"policy": "allow"}
    for container, key in places(document):
        original, container[key] = container[key], stranger
        assert is_refused_or_reads_back(json.dumps(document))
        container[key] = original


def test_the_manual_lists_every_key():
    def paths(value, prefix):
        if not isinstance(value, dict) or "fillRate" in value:
            return [prefix.removesuffix(".")]
        return [path for key, member in value.items() for path in paths(member, f"{prefix}{key}.")]

    manual = (DATA.parent.parent / "docs" / "configuration.md").read_text()
    keys = paths(config_with(**EVERY_KEY).node.to_json(), "")
    assert [key for key in keys if f"`{key}`" not in manual] == []
