"""The public seeds through which a new node finds Radicle's main network."""

from typing import Literal

from radkit.protocol.address import DEFAULT_PORT, Address, PeerAddress
from radkit.protocol.ids import NodeId

Network = Literal["main", "test"]

_MAIN_SEEDS = {
    "z6MkrLMMsiPWUcNPHcRajuMi9mDfYckSoJyPwwnknocNYPm7": (
        "iris.radicle.network",
        "irisradizskwweumpydlj4oammoshkxxjur3ztcmo7cou5emc6s5lfid.onion",
    ),
    "z6Mkmqogy2qEM2ummccUthFEaaHvyYmYBYh3dbe9W4ebScxo": (
        "rosa.radicle.network",
        "rosarad5bxgdlgjnzzjygnsxrwxmoaj4vn7xinlstwglxvyt64jlnhyd.onion",
    ),
}


def public_seeds(network: Network) -> tuple[PeerAddress, ...]:
    """Each seed's DNS name, which is also its alias, and then its onion address. `test` has no seeds."""
    if network != "main":
        return ()
    return tuple(
        PeerAddress(NodeId.parse(nid), Address(host, DEFAULT_PORT))
        for nid, hosts in _MAIN_SEEDS.items()
        for host in hosts
    )
