"""The two encodings that SSH's key files and signatures share: length-prefixed fields, and armour."""

from binascii import b2a_base64

from radkit.protocol.errors import InvalidValueError

ALGORITHM = b"ssh-ed25519"

_LINE_WIDTH = 70  # Radicle refuses any other.


def join_fields(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def split_fields(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """The first `count` fields, and the bytes after them."""
    fields = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data):
            raise InvalidValueError("it is cut short")
        fields.append(data[4:end])
        data = data[end:]
    return fields, data


def armour(begin: bytes, content: bytes, end: bytes) -> bytes:
    """`content` as lines of base64 between the lines `begin` and `end`, with no newline after the last."""
    text = b2a_base64(content, newline=False)
    lines = [text[start : start + _LINE_WIDTH] for start in range(0, len(text), _LINE_WIDTH)]
    return b"\n".join([begin, *lines, end])
