"""Photograph the walkthroughs in JupyterLab: `python -m tests.browser.screenshots FOLDER [NUMBER...]`."""

import sys
from pathlib import Path

from tests.browser.lab import Page, chromium, jupyter_lab


def photograph(lab, name, folder):
    lab.open(name)
    lab.command("notebook:run-all-cells")
    lab.tab.evaluate("() => { jupyterapp.shell.collapseLeft() }")
    last = lab.notebook.locator(".jp-Cell").last
    height = last.bounding_box()["y"] - lab.notebook.locator(".jp-Cell").first.bounding_box()["y"]
    lab.tab.set_viewport_size({"width": 1040, "height": round(height) + 500})
    for scheme in ("light", "dark"):
        lab.set_scheme(scheme)
        lab.notebook.locator(".jp-Cell").first.scroll_into_view_if_needed()
        lab.tab.screenshot(path=folder / f"{name[:2]}-{scheme}.png")


if __name__ == "__main__":
    wanted = {int(number) for number in sys.argv[2:]}
    with jupyter_lab() as server, chromium() as browser:
        for number, path in enumerate(sorted(server.folder.glob("*.ipynb")), 1):
            if number in wanted or not wanted:
                with Page(server, browser) as lab:
                    photograph(lab, path.name, Path(sys.argv[1]))
