import logging
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parent.parent
BROWSER_OPTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Threads that wait for each other on a busy machine make small products many times slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def nothing_trusted(tmp_path_factory):
    """Keeps the tests out of the user's own list of trusted code, where the system allows it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def greeting_restored():
    """The command line silences the start-up text for its whole process."""
    yield
    logging.getLogger("unityagents").setLevel(logging.INFO)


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
        page.set_default_timeout(120_000)
        expect.set_options(timeout=30_000)
        yield page
        browser.close()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """Third-party recordings, policies and checkpoints, which the project does not ship."""
    folder = Path(os.environ.get("DRLND_REFERENCE", ROOT.parent / "shared"))
    if not (folder / "reacher").is_dir():
        pytest.skip("the recordings of the real builds are absent; set DRLND_REFERENCE")
    return folder


@pytest.fixture(scope="session")
def public_policy():
    """Turns an .npz of weights that someone trained on a real build into a function."""
    functions = {
        "relu": lambda x: np.maximum(x, 0),
        "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
        "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
        "tanh": np.tanh,
        "identity": lambda x: x,
    }

    def load(path, activations):
        arrays = dict(np.load(path))

        def policy(values):
            for layer, name in enumerate(activations):
                values = functions[name](values @ arrays[f"w{layer}"].T + arrays[f"b{layer}"])
            return values

        return policy

    return load
