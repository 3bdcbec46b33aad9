"""Git histories of several shapes, as streams for `git fast-import`. Each is the same every time."""

from random import Random
from string import ascii_lowercase

MAIN = "refs/heads/main"


def _commit(number, files):
    message = f"Change number {number}\n"
    person = f"laptop <laptop@example.invalid> {1_700_000_000 + 60 * number} +0000"
    yield f"commit {MAIN}\nmark :{number + 1}\ncommitter {person}\ndata {len(message)}\n{message}".encode()
    for path, content in files.items():
        yield f"M 100644 inline {path}\ndata {len(content)}\n".encode()
        yield content


class _Prose:
    """Text that compresses about as well as source code does."""

    def __init__(self, seed):
        self.random = Random(seed)
        self._words = [
            "".join(self.random.choices(ascii_lowercase, k=self.random.randint(2, 9))) for _ in range(500)
        ]

    def lines(self, count):
        return [" ".join(self.random.choices(self._words, k=8)) + "\n" for _ in range(count)]

    def edit(self, lines):
        start = self.random.randrange(len(lines))
        lines[start : start + 8] = self.lines(8)
        return "".join(lines).encode()


def project(objects, seed=0):
    """Each commit edits two files in different folders. That makes seven objects."""
    prose, files = _Prose(seed), {}
    commits = objects // 7
    for number in range(commits):
        folders = prose.random.sample(range(20), 2)
        paths = [
            f"src/part{folder}/file{prose.random.randrange(2 + commits // 150)}.txt" for folder in folders
        ]
        for path in paths:
            files[path] = files.get(path) or prose.lines(60)
        yield from _commit(number, {path: prose.edit(files[path]) for path in paths})


def one_file(commits):
    """One long file that every commit edits, which Git can store as a single chain of deltas."""
    prose = _Prose(0)
    lines = prose.lines(1_000)
    for number in range(commits):
        yield from _commit(number, {"manual.txt": prose.edit(lines)})


def binaries(count, size):
    random = Random(0)
    for number in range(count):
        yield from _commit(number, {f"asset{number}.bin": random.randbytes(size)})


def branches(count):
    """A branch or a tag at every commit."""
    for number in range(count):
        yield from _commit(number, {"README": f"Version {number}\n".encode()})
        name = f"refs/tags/v{number}" if number % 2 else f"refs/heads/topic{number}"
        yield f"reset {name}\nfrom :{number + 1}\n\n".encode()
