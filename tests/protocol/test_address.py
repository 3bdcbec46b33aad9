import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.names import check_agent, check_alias
from tests.support.vectors import vector

CONFIGURED = vector("addresses")["configured"]
ONION = CONFIGURED[3]
NID = vector("identity")["node_id"]


def test_every_kind_reads_back():
    addresses = [Address.parse(text) for text in CONFIGURED]
    assert [address.kind for address in addresses] == ["ipv4", "ipv6", "dns", "onion", "i2p", "i2p"]
    assert [str(address) for address in addresses] == CONFIGURED


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("[::1]:8776", "[::1]:8776"),
        ("::1:8776", "[::1]:8776"),
        ("[2001:DB8:0:0:0:0:0:7]:1", "[2001:db8::7]:1"),
        ("[::ffff:c000:201]:1", "[::ffff:192.0.2.1]:1"),
        (ONION.upper().replace("ONION", "onion"), ONION),
    ],
)
def test_an_address_has_one_spelling(written, canonical):
    assert str(Address.parse(written)) == canonical


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("[]:8776", "between its brackets"),
        ("[127.0.0.1]:8776", "between its brackets"),
        ("[::1]", "host:port"),
        ("::1", "neither an IP address nor a host name"),
        ("seed.invalid", "host:port"),
        (":8776", "host:port"),
        ("seed.invalid:65536", "above 65535"),
        ("https://seed.invalid:8776", "neither an IP address nor a host name"),
        ("two words:8776", "neither an IP address nor a host name"),
        ("short.onion:8776", "version 3 onion"),
        ("a" + ONION[1:], "checksum"),
        ("short.b32.i2p:8776", "I2P name"),
    ],
)
def test_a_bad_address_is_refused_with_its_reason(written, reason):
    with pytest.raises(InvalidValueError, match=reason):
        Address.parse(written)


@pytest.mark.parametrize(
    ("hosts", "local", "routable"),
    [
        ("127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 0.0.0.0 ::1 fe80::1 ::", True, False),
        ("localhost seed.localhost LOCALHOST.", True, False),
        ("0.1.2.3 255.255.255.255 192.0.2.1 198.51.100.1 203.0.113.1", False, False),
        ("172.32.0.1 100.64.0.1 fd00::1 ::ffff:127.0.0.1 seed.invalid notlocalhost", False, True),
    ],
)
def test_which_addresses_are_local_and_routable(hosts, local, routable):
    for host in hosts.split():
        assert (host, Address(host, 1).is_local, Address(host, 1).is_routable) == (host, local, routable)


def test_a_peer_address():
    assert str(PeerAddress.parse(f"{NID}@::1:8776")) == f"{NID}@[::1]:8776"
    with pytest.raises(InvalidValueError, match="<node id>@"):
        PeerAddress.parse("127.0.0.1:8776")
    with pytest.raises(InvalidValueError, match="not a node id"):
        PeerAddress.parse("seed@127.0.0.1:8776")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*"[]:.%1a", "::", ".onion", ".b32.i2p", ".alt", ":80"]) | st.text(max_size=2))
)
def test_any_text_is_refused_or_reads_back(pieces):
    try:
        address = Address.parse("".join(pieces) + ":1")
    except InvalidValueError:
        return
    assert Address.parse(str(address)) == address


@pytest.mark.parametrize("alias", ["a", "x" * 32, "é" * 16, "<b>[red]"])
def test_a_good_alias(alias):
    assert check_alias(alias) == alias


@pytest.mark.parametrize(
    "alias", ["", "x" * 33, "é" * 17, "a b", "a\n", "\x1b[0m", "a\u00a0b", "\x9b", "\ud800"]
)
def test_a_bad_alias(alias):
    with pytest.raises(InvalidValueError):
        check_alias(alias)


@pytest.mark.parametrize(
    "agent", ["/radkit:0.1.0/", "/radicle/", "/a:1/b:2:3/", "/any thing/", "/a:é/", "///"]
)
def test_a_good_agent(agent):
    assert check_agent(agent) == agent


@pytest.mark.parametrize(
    "agent", ["", "/", "//", "a/", "/a", "/:1/", "/a:/", "/a b:1/", "/é:1/", f"/{'a' * 63}/"]
)
def test_a_bad_agent(agent):
    with pytest.raises(InvalidValueError):
        check_agent(agent)
