"""The main notebook as a student meets it: in JupyterLab, in a browser, by its menus and keys.

`pytest --basetemp DIR` keeps a screenshot of each stage under DIR.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import drlnd

NOTEBOOK = "Continuous_Control.ipynb"
PATIENCE = 300  # seconds; a busy machine trains slowly
SERVER_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--ServerApp.port=0",
    # Each of these would otherwise fetch something from the internet.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
BROWSER_OPTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.3)
    return result


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom the sandbox does not start
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=BROWSER_OPTIONS, chromium_sandbox=not is_root
        )
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=30_000)
        yield page
        browser.close()


@pytest.fixture
def address(root, tmp_path):
    """Serves a copy of the notebook, with none of the user's own Jupyter settings."""
    shutil.copy(root / NOTEBOOK, tmp_path)
    home, token = tmp_path / ".jupyter", secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token}
    news = home / "lab/user-settings/@jupyterlab/apputils-extension"
    news.mkdir(parents=True)
    (news / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = [sys.executable, "-m", "jupyterlab", *SERVER_OPTIONS]
    server = subprocess.Popen(command, cwd=tmp_path, env=environment)

    def announcement():
        assert server.poll() is None, "JupyterLab did not start"
        return "".join(path.read_text(encoding="utf-8") for path in home.glob("jpserver-*.json"))

    try:
        yield f"{json.loads(wait_for(announcement))['url']}lab/tree/{NOTEBOOK}?token={token}"
    finally:
        if server.poll() is None:
            for kernel in psutil.Process(server.pid).children(recursive=True):
                kernel.kill()
            server.kill()
            server.wait()


class Lab:
    """A student's hands and eyes. A cell is named by a piece of its code."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        cells = nbformat.read(folder / NOTEBOOK, 4).cells
        self.sources = [cell.source for cell in cells if cell.cell_type == "code"]

    def cell(self, piece):
        (index,) = [index for index, source in enumerate(self.sources) if piece in source]
        return self.page.locator(".jp-Notebook .jp-CodeCell").nth(index)

    def output(self, piece):
        return self.cell(piece).locator(".jp-OutputArea")

    def menu(self, title, item):
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def edit(self, old, new):
        """Retypes the line that begins with `old`."""
        self.cell(old).scroll_into_view_if_needed()
        self.cell(old).locator(".cm-line", has_text=old).click()
        self.page.keyboard.press("End")
        self.page.keyboard.press("Shift+Home")
        self.page.keyboard.insert_text(new)

    def run(self, piece):
        self.cell(piece).locator(".jp-InputPrompt").click()
        self.page.keyboard.press("Shift+Enter")

    def stop(self):
        self.page.locator("[data-command='notebook:interrupt-kernel']").click()

    def finish(self, piece, count):
        """Waits until this cell has run, as the kernel's `count`th, and nothing shows in red."""
        prompt = self.cell(piece).locator(".jp-InputPrompt")
        red = self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        wait_for(lambda: red.count() or prompt.text_content() == f"[{count}]:")
        assert not red.all_text_contents()

    def curve_after(self, piece, episode):
        """Waits for this running cell's curve to pass `episode`, and says where it is."""
        self.cell(piece).scroll_into_view_if_needed()
        read = "cell => decodeURIComponent(cell.querySelector('.jp-RenderedSVG img')?.src)"

        def passed():
            svg = self.cell(piece).evaluate(read)
            assert "Error" not in (text := self.output(piece).text_content()), text
            live = "took" not in svg and re.search(r'<polyline points="(.*?)"', svg)
            drawn = len(live[1].split()) if live else 0
            return drawn > episode and drawn

        return wait_for(passed)

    def photograph(self, piece, name):
        self.output(piece).evaluate("output => output.scrollIntoView({block: 'center'})")
        self.page.screenshot(path=self.folder / f"{name}.png")


def test_a_students_session(page, address, tmp_path):
    lab, runs = Lab(page, tmp_path), tmp_path / "runs"
    opening, training, going_on = "ARMS = 20", "drlnd.train(", "CONTINUE = False"
    loading, watching = "WHOSE =", "drlnd.watch("
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.screenshot(path=tmp_path / "0-opened.png")

    # Restart and run all. The curve grows while the agent trains.
    lab.menu("Kernel", "Restart Kernel and Run All Cells…")
    page.get_by_role("dialog").get_by_role("button", name="Confirm Kernel Restart").click()
    early = lab.curve_after(training, 0)
    lab.curve_after(training, early + 5)
    lab.photograph(training, "1-training")
    lab.finish(watching, count := len(lab.sources))
    solved = drlnd.load_run(runs / "reacher-ddpg-1").solved_episode
    expect(lab.output(training)).to_contain_text(f"solved at episode {solved}")
    expect(lab.output(loading)).to_contain_text("Loading your run")
    assert float(re.search(r"Mean score (\S+)", lab.output(loading).text_content())[1]) > 35
    expect(page.locator(".jp-RenderedImage img")).to_have_count(3)  # scores, metrics, animation
    lab.photograph("plot_scores", "2-solved")

    # The animation plays. More than two pictures, since the first may be one that is still loading.
    lab.photograph(watching, "3-animation")
    animation, pictures = lab.output(watching).locator("img"), set()
    wait_for(lambda: pictures.add(animation.screenshot()) or len(pictures) > 2)

    # The opening cell, twice.
    for _ in range(2):
        lab.run(opening)
        lab.finish(opening, count := count + 1)
        expect(lab.output(opening)).to_contain_text("Using the built-in Reacher20 simulator.")
    lab.photograph(opening, "4-opening-twice")

    # Change a hyperparameter, run from there, and stop. The cells below work on the stopped run.
    lab.edit("update_every=", "update_every=4,")  # also slow enough to be stopped twice
    lab.menu("Run", "Run Selected Cell and All Below")
    lab.curve_after(training, 1)
    lab.stop()
    below = len(lab.sources) - next(i for i, code in enumerate(lab.sources) if "tau=" in code)
    lab.finish(watching, count := count + below)
    folder = runs / "reacher-ddpg-2"
    assert json.loads((folder / "config.json").read_bytes())["settings"]["update_every"] == 4
    stopped = drlnd.load_run(folder).scores
    assert 1 < len(stopped) < solved
    expect(lab.output(training)).to_contain_text(f"Stopped after {len(stopped)} episodes")
    expect(lab.output(loading)).to_contain_text(folder.name)
    lab.photograph(going_on, "5-stopped")

    # Continue. A few more episodes show it, so stop again.
    lab.edit(going_on, "assert run.agent is agent\nCONTINUE = True")
    lab.run(going_on)
    lab.curve_after(going_on, len(stopped) + 1)
    lab.stop()
    lab.finish(going_on, count + 1)
    continued = drlnd.load_run(folder).scores
    assert continued[: len(stopped)] == stopped
    assert len(continued) > len(stopped)
    lab.photograph(going_on, "6-continued")
