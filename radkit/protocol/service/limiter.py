"""The rate limiter: a bucket of tokens for each host. A connection or a gossip message costs one."""

from msgspec import Struct

from radkit.protocol.address import Address
from radkit.protocol.config import RateLimit, RateLimits
from radkit.protocol.service.clock import SECOND
from radkit.protocol.wire.frames import Link


class Bucket(Struct):
    limit: RateLimit
    tokens: float
    refilled_at: int

    def refill(self, now: int) -> None:
        # Fractions of a second count. In the reference they don't, so a steady sender earns nothing.
        earned = (now - self.refilled_at) / SECOND * self.limit.fill_rate
        self.tokens = min(self.tokens + earned, self.limit.capacity)
        self.refilled_at = now


class RateLimiter:
    def __init__(self, limits: RateLimits) -> None:
        self._limits = limits
        self.buckets: dict[str, Bucket] = {}

    def allows(self, address: Address, link: Link, now: int) -> bool:
        """Take a token if there is one. Hosts that the internet cannot reach need none."""
        if not address.is_routable:
            return True
        bucket = self.buckets.get(address.host)
        if bucket is None:
            limit = self._limits.inbound if link == "inbound" else self._limits.outbound
            bucket = self.buckets[address.host] = Bucket(limit, limit.capacity, now)
        bucket.refill(now)
        if bucket.tokens < 1:
            return False
        bucket.tokens -= 1
        return True

    def prune(self, now: int) -> None:
        """Forget full buckets, which are as good as new."""
        for host, bucket in list(self.buckets.items()):
            bucket.refill(now)
            if bucket.tokens >= bucket.limit.capacity:
                del self.buckets[host]
