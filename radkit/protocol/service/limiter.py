"""The rate limiter: a bucket of tokens for each payer, which is mostly a host. Each use costs one."""

from msgspec import Struct

from radkit.protocol.config import RateLimit
from radkit.protocol.service.clock import SECOND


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
    def __init__(self) -> None:
        self.buckets: dict[str, Bucket] = {}

    def allows(self, payer: str, limit: RateLimit, now: int) -> bool:
        """Take a token if there is one. A bucket keeps the `limit` that it began with."""
        bucket = self.buckets.get(payer)
        if bucket is None:
            bucket = self.buckets[payer] = Bucket(limit, limit.capacity, now)
        bucket.refill(now)
        if bucket.tokens < 1:
            return False
        bucket.tokens -= 1
        return True

    def prune(self, now: int) -> None:
        """Forget full buckets, which are as good as new."""
        for payer, bucket in list(self.buckets.items()):
            bucket.refill(now)
            if bucket.tokens >= bucket.limit.capacity:
                del self.buckets[payer]
