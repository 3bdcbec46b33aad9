import pytest
from msgspec.structs import replace

from radkit.protocol.address import Address
from radkit.protocol.policy import Following
from radkit.protocol.service import commands
from radkit.protocol.service.session import DisconnectReason
from radkit.protocol.wire.messages import Ping, Pong
from tests.support.service import ME, PUBLIC, A, B, C, Table, X, at

ONION = Address.parse("5vesrrri2hbmn2xjam4jawmvmeuvsjz2lrr7snrwyfdbjlehg7iuvmyd.onion:8776")


def sessions(table):
    return [(session.link, session.state) for session in table.ask(commands.ListSessions())[0]]


def test_a_session_opens_with_three_messages():
    table = Table(seeded=[X])
    table.connect(A, greet=False)
    node, inventory, subscribe = table.heard(A)
    assert (node.alias, inventory.inventory) == ("me", ())
    assert X in subscribe.filter


def test_a_persistent_peer_is_redialled_ever_more_slowly_until_it_is_stable():
    table = Table(connect=[at(A)])
    for delay in (4, 8, 16):
        table.dials.clear()
        table.lose(A, "dial")
        table.wait(delay - 0.001)
        assert table.dials == []
        table.wait(0.001)
        assert table.dials == [at(A)]
    table.connect(A, "outbound")
    table.wait(95)
    table.lose(A)
    assert table.events("service.session")[-1].retry_ms == 4000


def test_a_persistent_peer_has_one_session_with_the_true_direction():
    table = Table(connect=[at(A)])
    table.connect(A, "outbound")
    table.lose(A)
    table.connect(A, "inbound", Address("127.0.0.1", 50000))
    assert sessions(table) == [("inbound", "connected")]
    table.lose(A)
    table.wait(8)
    assert table.dials == [at(A), at(A)]
    table.connect(A, "outbound")
    assert sessions(table) == [("outbound", "connected")]


def test_a_persistent_peer_with_several_addresses_gets_each_that_can_be_dialled():
    closed, working = Address("127.0.0.1", 1), Address("127.0.0.1", 2)
    table = Table(connect=[at(A, ONION), at(A, closed), at(A, working)])
    for _ in range(2):
        table.lose(A, "dial")
        table.wait(8)
    assert {peer.address for peer in table.dials} == {closed, working}


def test_the_end_of_an_old_connection_is_not_the_end_of_the_session():
    table = Table(seeded=[X])
    old = table.connect(A)
    answers = table.ask(commands.Fetch(X, A.nid))
    table.connect(A)
    assert [answer.kind for answer in answers] == ["reset"]
    table.service.disconnected(A.nid, old, "inbound", DisconnectReason("conflict", "conflict"))
    assert sessions(table) == [("inbound", "connected")]


@pytest.mark.parametrize(
    ("peer", "why"), [(at(ME), "to self"), (at(B), "blocked"), (at(C, ONION), "onion"), (at(C), "limit of 1")]
)
def test_a_dial_that_is_refused_says_why(peer, why):
    table = Table(limits={"connection": {"outbound": 1}})
    table.ask(commands.SetFollowing(B.nid, Following("block")))
    table.ask(commands.Connect(at(A)))
    (error,) = table.ask(commands.Connect(peer))
    assert why in str(error)
    assert table.dials == [at(A)]


def test_a_connect_is_answered_by_the_greeting_by_silence_or_by_a_hang_up():
    table = Table()
    greeted, silent, dropped = (table.ask(commands.Connect(at(peer))) for peer in (A, B, C))
    table.connect(A, "outbound")
    table.connect(B, "outbound", greet=False)
    table.connect(C, "outbound", greet=False)
    table.lose(C)
    assert (greeted, silent, dropped) == ([None], [], [])
    table.wait(1)
    assert silent == [None]
    assert "wrong node id" in str(dropped[0])


def test_a_disconnect_is_answered_even_without_a_connection():
    table = Table()
    table.connect(A)
    assert table.ask(commands.Disconnect(A.nid)) == [True]
    assert table.ask(commands.Disconnect(A.nid)) == [False]


def test_a_quiet_peer_is_pinged_and_a_silent_one_dropped():
    table = Table()
    table.connect(A)
    table.connect(B)
    table.wait(66)
    (ping,) = table.heard(A, Ping)
    table.wait(0.02)
    table.receive(A, Pong(ping.ponglen + 1))
    assert table.events("service.pong") == []
    table.receive(A, Pong(ping.ponglen))
    assert table.events("service.pong")[0].latency_ms == 20
    table.wait(60)
    assert table.hangups == [(B.nid, "stale")]


def test_pings_are_answered_unless_the_pong_would_not_fit():
    table = Table()
    table.connect(A)
    table.receive(A, Ping(65_532))
    table.receive(A, Ping(65_531))
    assert table.heard(A, Pong) == [Pong(65_531)]


def test_blocking_closes_the_session_and_keeps_it_closed():
    table = Table(connect=[at(A)])
    table.connect(A, "outbound")
    table.ask(commands.SetFollowing(A.nid, Following("block")))
    table.wait(100)
    table.sent.clear()
    table.connect(A, greet=False)
    assert table.hangups == [(A.nid, "policy")] * 2
    assert (table.dials, table.sent) == ([at(A)], [])
    table.ask(commands.SetFollowing(A.nid, None))
    table.wait(30)
    assert table.dials == [at(A)] * 2


def test_dynamic_peers_try_each_usable_address_once_and_never_our_own():
    own, closed, working = (Address("127.0.0.1", port) for port in (1, 2, 3))
    table = Table(peers={"type": "dynamic"}, listen=[own])
    table.connect(A)
    table.receive(A, table.node(B, addresses=[ONION, closed, working]))
    table.receive(A, table.node(C, addresses=[own]))
    table.wait(6)
    table.lose(B, "dial")
    table.lose(B, "dial")
    table.wait(100)
    assert sorted(table.dials) == [at(B, closed), at(B, working)]


def test_an_address_that_answers_under_another_id_is_not_redialled_rapidly():
    table = Table(peers={"type": "dynamic"})
    table.connect(A)
    table.receive(A, table.node(B, addresses=[Address("127.0.0.1", 1)]))
    table.wait(6)
    table.connect(B, "outbound", Address("127.0.0.1", 1), greet=False)
    table.lose(B)
    table.wait(59)
    assert len(table.dials) == 1


def test_misbehaviour_adds_up_to_a_ban_of_the_node_and_its_ip():
    table = Table()
    for _ in range(8):
        assert table.service.accepts(PUBLIC)
        table.connect(A, address=PUBLIC)
        table.lose(A, "misbehaviour")
    assert not table.service.accepts(PUBLIC)
    table.wait(1)
    assert table.saves[-1].nodes[A.nid].banned


def test_the_inbound_limit_spares_loopback():
    table = Table(limits={"connection": {"inbound": 1}})
    table.connect(A)
    assert not table.service.accepts(PUBLIC)
    assert table.service.accepts(Address("127.0.0.1", 1))


def test_the_rate_limit_holds_and_a_steady_sender_still_earns_tokens():
    rate = {"fillRate": 2.0, "capacity": 3}
    table = Table(limits={"rate": {"inbound": rate, "outbound": rate}})
    table.connect(A, address=PUBLIC, greet=False)
    table.connect(B, greet=False)
    for _ in range(5):
        table.receive(A, Ping(1))
        table.receive(B, Ping(1))
    assert (len(table.heard(A, Pong)), len(table.heard(B, Pong))) == (3, 5)
    for _ in range(8):
        table.wait(0.25)
        table.receive(A, Ping(1))
    assert len(table.heard(A, Pong)) == 3 + 4


RATES = {"inbound": {"fillRate": 0.0, "capacity": 2}, "outbound": {"fillRate": 0.0, "capacity": 4}}


def test_each_connection_costs_its_host_a_token():
    table = Table(limits={"rate": RATES})
    assert [table.service.accepts(PUBLIC) for _ in range(3)] == [True, True, False]
    assert all(table.service.accepts(Address("10.0.0.1", 1)) for _ in range(3))


@pytest.mark.parametrize(("persistent", "answered"), [(False, 4), (True, 9)])
def test_a_peer_that_we_dialled_has_the_outbound_rate_and_a_persistent_one_has_no_limit(persistent, answered):
    table = Table(limits={"rate": RATES})
    table.ask(commands.Connect(at(A, PUBLIC), persistent))
    table.connect(A, "outbound", PUBLIC, greet=False)
    for _ in range(9):
        table.receive(A, Ping(1))
    assert len(table.heard(A, Pong)) == answered


def test_a_block_that_only_the_database_was_told_of_takes_effect_within_seconds():
    table = Table()
    table.connect(A)
    table.wait(7)
    table.policies = replace(table.policies, following={A.nid: Following("block")})
    table.wait(6)
    assert table.hangups == [(A.nid, "policy")]
