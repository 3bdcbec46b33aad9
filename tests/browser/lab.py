"""Starting JupyterLab and Chromium, and working a notebook as a reader does. All of it stays on loopback."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import nbformat
from playwright.sync_api import expect, sync_playwright

from tests.notebook.running import METADATA
from tests.support.reference import wait_until

PATIENCE_MS = 90_000
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SERVER_SETTINGS = {
    "LabApp": {
        "expose_app_in_browser": True,
        "extension_manager": "readonly",
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    },
}
USER_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
    "notebook-extension/tracker": {"windowingMode": "none"},
}

expect.set_options(timeout=PATIENCE_MS)


class Server(NamedTuple):
    url: str
    token: str
    folder: Path


@contextmanager
def jupyter_lab():
    with tempfile.TemporaryDirectory(prefix="rk-") as temporary:
        home, token = Path(temporary), secrets.token_hex()
        _write_json(home / "config" / "jupyter_server_config.json", SERVER_SETTINGS)
        for plugin, values in USER_SETTINGS.items():
            _write_json(home / f"config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings", values)
        folders = {
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "JUPYTER_RUNTIME_DIR": "runtime",
            "IPYTHONDIR": "ipython",
            "RADKIT_HOME": "radkit",
            "RAD_HOME": "radicle",
        }
        environment = os.environ | {name: str(home / folder) for name, folder in folders.items()}
        command = [sys.executable, "-m", "radkit", "notebooks", "--no-browser", "--allow-root", "--port", "0"]
        log = home / "log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, cwd=home, env=environment | {"JUPYTER_TOKEN": token}, stdout=output, stderr=output
            )

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"http://127\.0\.0\.1:[1-9]\d*", log.read_text())

        try:
            wait_until(address, timeout=PATIENCE_MS / 1000)
            yield Server(address()[0], token, home / "radkit-notebooks")
        finally:
            process.terminate()
            process.wait()


def _write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


def svg_of(image):
    return unquote(image.get_attribute("src").partition(",")[2])


def wait_for_words(image, words):
    """Until the picture has these words in it."""
    expect(image).to_have_attribute("src", re.compile("(?:%[0-9A-F]{2})+".join(re.findall(r"\w+", words))))


class Page:
    """One browser tab. JupyterLab's theme follows `set_scheme`."""

    def __init__(self, server, browser, height=1400):
        self.server = server
        self.elsewhere = []
        self.tab = browser.new_page(viewport={"width": 1100, "height": height})
        self.tab.set_default_timeout(PATIENCE_MS)
        self.tab.route(lambda url: not url.startswith(server.url), self._refuse)
        self.notebook = self.tab.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Notebook")
        self.cells = self.notebook.locator(".jp-CodeCell")

    def open(self, name=""):
        """A notebook, or else whatever the server's front page leads to."""
        self.path = self.server.folder / name
        page = f"lab/tree/{name}?reset&" if name else "?"
        self.tab.goto(f"{self.server.url}/{page}token={self.server.token}")
        expect(self.cells.first).to_be_visible()
        self.tab.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def create(self, name, *cells):
        cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=METADATA), self.server.folder / name)
        self.open(name)

    def run(self, index, wait=True):
        self.tab.evaluate(
            "index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }", index
        )
        self.command("notebook:run-cell", wait)

    def command(self, name, wait=True):
        script = (
            "async ([name, wait]) => { const done = jupyterapp.commands.execute(name); if (wait) await done }"
        )
        self.tab.evaluate(script, [name, wait])

    def saved(self):
        self.tab.evaluate("async () => { await jupyterapp.shell.currentWidget.context.save() }")
        return nbformat.read(self.path, nbformat.NO_CONVERT)

    def shut_down_kernels(self):
        self.tab.evaluate("async () => { await window.jupyterapp?.serviceManager.sessions.shutdownAll() }")

    def set_scheme(self, scheme):
        self.tab.emulate_media(color_scheme=scheme)
        expect(self.tab.locator("body")).to_have_attribute(
            "data-jp-theme-light", str(scheme == "light").lower()
        )
        expect(self.tab.locator("#jupyterlab-splash")).to_have_count(0)

    def _refuse(self, route):
        self.elsewhere.append(route.request.url)
        route.abort()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shut_down_kernels()
        self.tab.close()
