"""Byte counts as `config.json` writes them: "500.0 MiB", "2 GB", "4096"."""

import re

from radkit.protocol.errors import InvalidValueError

_PREFIXES = "KMGTP"
_SIZE = re.compile(r"([0-9]{1,20})(?:\.([0-9]{1,20}))? *(?:([KMGTP])(i)?)?B?", re.IGNORECASE | re.ASCII)


def parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text.strip())
    if match is None:
        raise InvalidValueError(f'{text[:80]!r} is not a size, such as "500 MiB" or "1.5 GB"')
    whole, fraction, prefix, binary = match.groups("")
    power = _PREFIXES.index(prefix.upper()) + 1 if prefix else 0
    unit = (1024 if binary else 1000) ** power
    return int(int(whole + fraction) * unit // 10 ** len(fraction))


def format_size(size: int) -> str:
    """The roundest text that reads back as exactly `size`."""
    for power, prefix in reversed(list(enumerate(_PREFIXES, start=1))):
        for unit, name in ((1024**power, f"{prefix}iB"), (1000**power, f"{prefix}B")):
            tenths, rest = divmod(size * 10, unit)
            if size >= unit and not rest:
                return f"{tenths // 10}.{tenths % 10} {name}"
    return f"{size} B"
