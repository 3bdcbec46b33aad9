"""Coverage-guided fuzzing of one parser, under a memory cap. It needs `pip install atheris`.

    python -m tests.fuzz messages [SECONDS]

Input that raises anything but the parser's own error is saved as `crash-…` in the current folder.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["radkit"]):
    from tests.fuzz.parsers import PARSERS


def main(name="", seconds="120"):
    if name not in PARSERS:
        sys.exit(f"Name one of these parsers: {', '.join(PARSERS)}")
    # libFuzzer ends the process itself, so the corpus is left for the system to clear away.
    corpus = Path(tempfile.mkdtemp(prefix="radkit-fuzz-"))
    for number, sample in enumerate(PARSERS[name].samples):
        (corpus / str(number)).write_bytes(sample)
    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=512", "-timeout=5"]
    atheris.Setup([sys.argv[0], *limits, str(corpus)], PARSERS[name].survive)
    atheris.Fuzz()


main(*sys.argv[1:])
