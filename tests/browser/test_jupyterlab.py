import base64

from playwright.sync_api import expect

from radkit.notebook.picture import PALETTE
from tests.browser.lab import svg_of, wait_for_words

# The link holds the pack up until the test makes a file, so what the browser sees is no matter of timing.
NETWORK = """
import threading, time
from pathlib import Path
from radkit.lab import DemoNetwork
from radkit.notebook import fetcher, markers

network = DemoNetwork().__enter__()
laptop, seed = network.laptop, network.seed
network.publish(seed)
network.connect(laptop, seed)
link = network.link(laptop, seed)
link.stall(after=60_000)

def wait_for_file(name):
    while not Path(name).exists():
        time.sleep(0.05)
"""
FOLLOWED_FETCH = """
threading.Thread(target=lambda: (wait_for_file("resume"), link.resume())).start()
with (markers(laptop) + fetcher(laptop)).live():
    wait_for_file("begin")
    laptop.fetch(network.rid, seed.nid, timeout=120)
"""
CORNER_COLOUR = """async source => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(source), c => c.charCodeAt(0))]));
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
    context.drawImage(bitmap, 0, 0);
    const [red, green, blue] = context.getImageData(9, 9, 1, 1).data;
    return "#" + [red, green, blue].map(part => part.toString(16).padStart(2, "0")).join("");
}"""


def test_a_widget_changes_while_a_real_fetch_runs_and_leaves_its_picture(lab):
    lab.create("followed.ipynb", NETWORK, FOLLOWED_FETCH, "network.__exit__()")
    lab.run(0)
    lab.run(1, wait=False)
    cell = lab.cells.nth(1)
    image = cell.locator(".radkit-picture")

    wait_for_words(image, "No fetch yet")
    (lab.server.folder / "begin").touch()
    wait_for_words(image, "held by: worker")
    expect(cell.locator(".jp-InputPrompt")).to_have_text("[*]:")
    (lab.server.folder / "resume").touch()

    expect(cell.get_by_role("slider")).to_be_visible()
    wait_for_words(image, "1: success")
    lab.run(2)
    (output,) = lab.saved().cells[1].outputs
    assert output.data["image/svg+xml"] == svg_of(image)


def test_between_cells_the_browser_polls_until_the_cell_runs_again_or_stop_is_pressed(lab):
    watch = "views = [*globals().get('views', []), fetcher(laptop).live()]"
    ask = "laptop.seed(network.rid); commit = network.publish(seed)"
    following = "[view.widget.following for view in views]"
    lab.create("polled.ipynb", NETWORK, watch, ask, "link.resume()", following, "network.__exit__()")
    image = lab.cells.nth(1).locator(".radkit-picture")
    lab.run(0)
    lab.run(1)
    wait_for_words(image, "no marker is set")

    lab.run(2)
    wait_for_words(image, "held by: worker")
    lab.run(3)
    wait_for_words(image, "no marker is set")

    lab.run(1)
    lab.run(4)
    expect(lab.cells.nth(4).locator(".jp-OutputArea-output")).to_have_text("[False, True]")
    lab.cells.nth(1).get_by_role("button", name="Stop").click()
    expect(lab.cells.nth(1).get_by_role("slider")).to_be_visible()
    lab.run(5)


def test_a_recording_is_scrubbed_while_the_kernel_is_busy_and_again_from_the_saved_file(lab):
    record = """
from radkit.lab import run
from radkit.notebook import fetcher
run("leak-2").save("leak.jsonl")
fetcher("leak.jsonl").scrub()
"""
    lab.create("scrubbed.ipynb", record, "import time; time.sleep(600)")
    lab.run(0)
    cell = lab.cells.first
    image, slider = cell.locator(".radkit-picture"), cell.get_by_role("slider")
    wait_for_words(image, "held by: nobody")
    lab.run(1, wait=False)

    slider.click(position={"x": 1, "y": 8})
    wait_for_words(image, "no marker is set")
    holders = []
    for _ in range(int(slider.get_attribute("max"))):
        cell.get_by_role("button", name="Next").click()
        holders.append(svg_of(image).partition("held by: ")[2].partition("<")[0])
    assert [holder for holder in dict.fromkeys(holders) if holder not in ("", "reactor")] == [
        *("outbox", "channel", "worker", "result", "nobody")
    ]

    cell.get_by_role("button", name="Play").click()
    wait_for_words(image, "held by: channel")
    expect(lab.cells.nth(1).locator(".jp-InputPrompt")).to_have_text("[*]:")

    lab.saved()
    lab.shut_down_kernels()
    lab.open("scrubbed.ipynb")
    wait_for_words(image, "held by: nobody")
    slider.press("Home")
    wait_for_words(image, "no marker is set")
    for _ in range(3):
        lab.tab.keyboard.press("ArrowRight")
    expect(cell.locator(".radkit-counter")).to_contain_text("4 / ")


def test_an_alias_that_looks_like_markup_is_shown_as_it_is(lab):
    alias = "</script><i>$x$</i>"
    code = f"""
from radkit.notebook import Workbench, fetcher
from radkit.protocol.fetcher import FetcherState
bench = Workbench()
FetcherState(tracer=bench.tracer).fetch(*bench.repos("notes"), *bench.peers({alias!r}))
fetcher(bench).scrub()
"""
    lab.create("markup.ipynb", code)
    lab.run(0)

    expect(lab.cells.first.locator(".radkit-caption")).to_contain_text(f"from {alias} started")
    expect(lab.cells.first.locator(".jp-OutputArea i")).to_have_count(0)


def test_the_first_walkthrough_opens_and_shows_its_pictures_in_both_themes_before_anything_is_run(lab):
    lab.open()
    expect(lab.notebook.get_by_role("heading", name="1. The active marker")).to_be_visible()
    image = lab.notebook.locator(".jp-RenderedSVG img").first

    for scheme, paper in zip(("light", "dark"), PALETTE["paper"], strict=True):
        lab.set_scheme(scheme)
        assert lab.tab.evaluate(CORNER_COLOUR, base64.b64encode(image.screenshot()).decode()) == paper
    answer = lab.notebook.locator("details").first
    expect(answer.get_by_text("notes_from_seed = Queued")).to_be_hidden()
    answer.locator("summary").click()
    expect(answer.get_by_text("notes_from_seed = Queued")).to_be_visible()
