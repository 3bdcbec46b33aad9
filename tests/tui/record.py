"""Runs three real nodes through a bad afternoon, for the README's picture and for the snapshots.

    python -m tests.tui.record docs/inspector.svg                  # a picture of the inspector, attached live
    python -m tests.tui.record tests/tui/recordings/afternoon.jsonl.gz    # the trace of all three

On `laptop` one fetch succeeds, one is cut off, one leaks its marker, one waits behind that leak, and one is
still running at the end.
"""

import sys
import time
from pathlib import Path

from radkit.lab.demo.network import DemoNetwork
from radkit.lab.demo.project import Project
from radkit.lab.demo.stories import INTO_THE_PACK, leak_2
from radkit.protocol.service import commands
from radkit.trace.events.service import FetchFailed
from radkit.trace.events.worker import Progressed
from radkit.tui.commands import press
from radkit.tui.commands.saving import save
from radkit.tui.desk import Desk
from radkit.tui.screen import Screen

PICTURE_SIZE = (132, 42)


def publish(network, name, commits):
    project = Project(network.folder / name)
    for _ in range(commits):
        project.commit()
    return network.mirror.publish(project.path).rid


def ask(network, rid):
    network.laptop.seed(rid)
    network.laptop.engine.handle.submit(commands.Fetch(rid, network.mirror.nid), lambda answer: None)


def play(network):
    laptop, seed, mirror = network.nodes
    for _ in leak_2(network, watching=True):
        time.sleep(0.2)

    docs, website, datasets = (
        publish(network, "docs", 1),
        publish(network, "website", 1),
        publish(network, "datasets", 20),
    )
    link = network.link(laptop, mirror)
    network.connect(laptop, mirror)
    link.trickle(200_000)
    laptop.fetch(docs, mirror.nid)

    link.stall(after=INTO_THE_PACK)
    ask(network, website)
    link.wait_stalled()
    network.reset(laptop, mirror)
    laptop.wait_for(FetchFailed, rid=website)
    link.resume()

    mirror.fetch(network.rid, seed)
    link.trickle(400_000)
    network.connect(laptop, mirror)
    ask(network, datasets)
    ask(network, network.rid)
    laptop.wait_for(Progressed, where=lambda event: event.size > 1_000_000, rid=datasets, timeout=60)


def main(target):
    with DemoNetwork("leak-2") as network:
        play(network)
        with Desk.open(*network.homes) as desk:
            desk.view.history.catch_up()
            if target.suffix != ".svg":
                desk.view.history.save(target)
                return
            desk.title = "a node of the lab, with Leak 2 planted"
            for key in ("n", "tab", "down", "shift+tab"):
                Screen(desk, *PICTURE_SIZE)
                press(desk, key)
            save(desk, target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
