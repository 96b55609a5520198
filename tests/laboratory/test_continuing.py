"""`train_or_continue`, and a notebook whose code is edited. test_jupyterlab.py has the browser."""

import shutil

import pytest
from jupyter_client.manager import start_new_kernel

import drlnd
from dqn_agent import Agent, Config
from unityagents import UnityEnvironment

QUICK = Config(view="banana", hidden_sizes=(8,), batch_size=8, update_every=20)


def cell(config=QUICK, seed=0, stop_at=None, agent=None, **options):
    def stop(training):
        if len(training.run.scores) == stop_at:
            training.stop()

    agent = agent or Agent(**drlnd.sizes("sim:Banana"), random_seed=seed, config=config)
    with UnityEnvironment("sim:Banana", seed=seed) as env:
        options = {"episodes": 4, "callbacks": [stop], "progress": False} | options
        return drlnd.train_or_continue(env, agent, **options)


def test_a_stopped_run_goes_on_exactly_and_a_finished_one_is_left_alone(capsys):
    stopped, continued, again = cell(stop_at=2), cell(), cell()
    assert capsys.readouterr().out == "Continuing banana-dqn-1 from episode 3.\n"
    assert stopped.folder == continued.folder != again.folder
    assert continued.scores == again.scores and continued.metrics == again.metrics
    further = cell(episodes=5)
    assert further.folder == again.folder and len(further.scores) == 5


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"config": QUICK.replace(tau=0.5)}, "this one has tau=0.5"),
        ({"seed": 1}, "this one has seed=1"),
        ({"epsilon": lambda episodes: 0.5}, "explores by itself"),
    ],
)
def test_a_change_starts_a_new_run_and_an_older_one_is_never_taken_up(change, reason, capsys):
    first, second = cell(stop_at=1), cell(**change)
    assert reason in capsys.readouterr().out
    assert len({first.label, second.label, cell().label}) == 3
    assert len(drlnd.load_run(first).scores) == 1


def test_a_run_that_cannot_be_resumed_does_not_block_the_cell(capsys):
    stopped = cell(stop_at=1)
    assert cell(agent=stopped.agent, stop_at=1).label == "banana-dqn-2"
    assert "had already trained" in capsys.readouterr().out
    (cell(stop_at=1).folder / "state.pt").unlink()
    assert cell().label == "banana-dqn-4"
    assert "has no state.pt" in capsys.readouterr().out


@pytest.fixture
def kernel(root, tmp_path):
    """Runs a cell beside copies of DQN's files, and gives what it shows, errors included."""
    for name in "dqn_agent.py", "dqn_model.py":
        shutil.copy(root / name, tmp_path)
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def run(source):
        shown = []

        def note(message):
            content = message["content"]
            shown.extend([content.get("text", ""), *content.get("traceback", ())])

        client.execute_interactive(source, output_hook=note, timeout=200)
        return "".join(shown)

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_trains_the_code_on_disk_and_shows_a_refusal_as_its_message(kernel, tmp_path):
    def edit(name, old, new):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new), encoding="utf-8")

    build = "agent = Agent(37, 4, config=config)\n"
    train = "run = drlnd.train_or_continue('sim:Banana', agent, steps=9, progress=False)\n"
    kernel("import logging; logging.getLogger('unityagents').setLevel('WARNING')")
    kernel("from dqn_agent import Agent, Config\nimport drlnd\nconfig = Config(tau=0.5)")
    edit("dqn_model.py", "nn.ReLU()", "nn.Tanh()")  # before its first use, and as long as it was
    shown = kernel(build + train + "print(agent.qnetwork_local.hidden.relu1, agent.config.tau)")
    assert shown == "Using the edited dqn_model.py.\nTanh() 0.5\n"
    assert "nn.Tanh()" in (tmp_path / "runs/banana-dqn-1/code/dqn_model.py").read_text()

    kernel(build)
    edit("dqn_agent.py", "import numpy", "# A note\nimport numpy")
    assert kernel(train) == ""
    edit("dqn_agent.py", "= 0.975", "= 0.5")
    assert kernel(train).endswith("Run the cells that define and build it again.")
    assert kernel(build + train + "print(agent.config.gamma)") == "0.5\n"
    assert "gamma=0.5, edit 1 of dqn_agent.py" in kernel("print(drlnd.runs())")

    edit("dqn_model.py", "def stream(", "def stream((")
    assert kernel(build + train).count("dqn_model.py was edited, it cannot be imported") == 2
    edit("dqn_model.py", "def stream((", "def stream(")
    assert kernel(build + train) == ""
    assert len(drlnd.runs()) == 4

    assert kernel("Config(gama=1)") == "There is no setting called gama; did you mean gamma?"
    assert kernel("drlnd.choose_run('bets')") == "There is no run called 'bets'; did you mean best?"
    for accident in "int('x')", "raise ValueError('mine')", "drlnd.load_run(None)":
        assert "Traceback" in kernel(accident)
