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
from playwright.sync_api import expect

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


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.3)
    return result


@pytest.fixture
def address(root, tmp_path):
    """Serves a copy of the notebook and its agent, with none of the user's own Jupyter settings."""
    for name in NOTEBOOK, "ddpg_agent.py", "ddpg_model.py":
        shutil.copy(root / name, tmp_path)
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

    def run_from(self, piece):
        """This cell and all below it. Returns how many they are."""
        self.cell(piece).locator(".jp-InputPrompt").click()
        self.menu("Run", "Run Selected Cell and All Below")
        return len(self.sources) - next(i for i, code in enumerate(self.sources) if piece in code)

    def restart(self, item):
        self.menu("Kernel", item)
        self.page.get_by_role("dialog").get_by_role("button", name="Confirm Kernel Restart").click()

    def theme(self, name):
        self.menu("Settings", "Theme")
        self.page.locator(".lm-Menu").get_by_text(name, exact=True).click()
        self.page.locator(f"body[data-jp-theme-name='{name}']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="hidden")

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
        # Both at once, or the last run's whole curve could be paired with the next one's text.
        read = """cell => [
            atob(cell.querySelector('.jp-RenderedHTML img')?.src.split(',')[1] ?? ''),
            cell.querySelector('.jp-OutputArea')?.textContent ?? '',
        ]"""

        def passed():
            svg, text = self.cell(piece).evaluate(read)
            assert "Error" not in text, text
            live = "took" not in text and re.search(r'<polyline points="(.*?)"', svg)
            drawn = len(live[1].split()) if live else 0
            return drawn > episode and drawn

        return wait_for(passed)

    def photograph(self, piece, name):
        self.output(piece).evaluate("output => output.scrollIntoView({block: 'center'})")
        self.page.screenshot(path=self.folder / f"{name}.png")


def test_a_students_session(page, address, tmp_path):
    lab, runs = Lab(page, tmp_path), tmp_path / "runs"
    opening, settings, training = "ARMS = 20", "tau=", "drlnd.train_or_continue("
    table, plot = "runs = drlnd.runs(", "plot_scores(*runs"
    choosing, watching, last = "WHICH =", "drlnd.watch(", "drlnd.report("
    page.goto(address)
    page.get_by_text("| Idle").wait_for()

    # Restart and run all. The curve grows while the agent trains.
    lab.restart("Restart Kernel and Run All Cells…")
    early = lab.curve_after(training, 0)
    lab.curve_after(training, early + 5)
    lab.photograph(training, "1-training")
    lab.finish(last, count := len(lab.sources))
    solved = drlnd.load_run(runs / "reacher-ddpg-1").solved_episode
    expect(lab.output(training)).to_contain_text(f"solved at episode {solved}")
    expect(lab.output(choosing)).to_contain_text("Loading your latest run, reacher-ddpg-1")
    assert float(re.search(r"Mean score (\S+)", lab.output(choosing).text_content())[1]) > 35
    assert f"**Solved at episode {solved}**" in (tmp_path / "report/Report.md").read_text("utf-8")

    # The animation plays. More than two pictures, since the first may be one that is still loading.
    lab.photograph(watching, "2-animation")
    animation, pictures = lab.output(watching).locator("img"), set()
    wait_for(lambda: pictures.add(animation.screenshot()) or len(pictures) > 2)

    # Spoil a hyperparameter. The run says so, and the cells below work once it is stopped.
    lab.edit("gamma=", "gamma=0,")
    count += lab.run_from(settings)
    lab.curve_after(training, 1)
    lab.output(training).get_by_text("gamma is 0, where the preset").wait_for()
    lab.photograph(training, "3-not-learning")
    lab.stop()
    lab.finish(last, count)
    stopped = drlnd.load_run(runs / "reacher-ddpg-2").scores
    expect(lab.output(training)).to_contain_text(f"Stopped after {len(stopped)} episodes")
    expect(lab.output(choosing)).to_contain_text("reacher-ddpg-2")

    # Restart and run all again, in the other theme: the stopped run goes on.
    lab.theme("JupyterLab Dark")
    lab.restart("Restart Kernel and Run All Cells…")
    lab.output(training).get_by_text("Continuing reacher-ddpg-2").wait_for()
    lab.curve_after(training, len(stopped))
    lab.photograph(training, "4-continued-dark")
    lab.stop()
    lab.finish(last, count := len(lab.sources))
    continued = drlnd.load_run(runs / "reacher-ddpg-2").scores
    assert continued[: len(stopped)] == stopped and len(continued) > len(stopped)

    # Edit the network, and run only the training cell and those below it.
    model = tmp_path / "ddpg_model.py"
    model.write_text(model.read_text("utf-8").replace("nn.ReLU()", "nn.Tanh()"), "utf-8")
    count += lab.run_from(training)
    lab.output(training).get_by_text("the code has changed, in ddpg_model.py").wait_for()
    lab.curve_after(training, 1)
    lab.stop()
    lab.finish(last, count)
    assert "ReLU" not in (tmp_path / "report/Report.md").read_text("utf-8")
    lab.photograph(training, "5-edited-dark")

    # Compare the three, and choose among them.
    rows = lab.output(table).locator("tbody tr")
    expect(rows).to_contain_text(["gamma=0.9", "gamma=0", "gamma=0, edit 1 of ddpg_model.py"])
    lab.edit(choosing, 'WHICH = "bets"')
    lab.run(choosing)
    expect(lab.output(choosing)).to_have_text("There is no run called 'bets'; did you mean best?")
    for theme in "Dark", "Light":
        lab.theme(f"JupyterLab {theme}")
        lab.photograph(plot, f"6-compared-{theme}")
        lab.photograph(choosing, f"7-refused-{theme}")
    lab.edit(choosing, 'WHICH = "best"')
    lab.run(choosing)
    expect(lab.output(choosing)).to_contain_text("Loading your best run, reacher-ddpg-1")
    lab.finish(choosing, count + 2)

    # The opening cell runs again, and the curve fits a narrow window.
    lab.run(opening)
    lab.finish(opening, count + 3)
    page.keyboard.press("Control+b")  # hides the file browser
    page.set_viewport_size({"width": 520, "height": 800})
    curve = lab.output(training).locator("img")
    wait_for(lambda: (box := curve.bounding_box()) and box["x"] + box["width"] <= 520)
    lab.photograph(training, "8-narrow")
