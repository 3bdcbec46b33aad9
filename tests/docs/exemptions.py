"""The commands on the pages that no test types as they stand: why not, and what is done instead.

`make` is also asked to plan each target that a page names. The systemd unit is not started, because that
takes root, but its command line is checked.
"""

import re
from fnmatch import fnmatchcase

EXEMPT = {
    "make demo": "It downloads packages. tests/test_install.py runs its recipe on an installed wheel.",
    "make test": "These tests are part of it.",
    "make bench*": "It takes many minutes, and needs the machine to itself.",
    "pip install .": "It downloads packages. tests/test_install.py installs a wheel and a git URL offline.",
}


def command_of(line):
    return re.sub(r"\s+#.*", "", line).strip()


def exemption(line):
    """The pattern that exempts a line, if any does."""
    return next((pattern for pattern in EXEMPT if fnmatchcase(command_of(line), pattern)), None)
