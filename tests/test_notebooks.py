import re
import shutil

import nbclient
import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

import drlnd

MAIN = "Continuous_Control.ipynb"
without_a_browser = pytest.mark.skipif(
    bool(shutil.which("chromium")), reason="test_jupyterlab.py shows this in Chromium"
)


def execute(notebook, folder):
    """Runs the notebook, and returns the text that it shows and its pictures."""
    nbclient.execute(notebook, cwd=str(folder), timeout=900)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    shown = [output.get("data", {}) for output in outputs]
    text = [output.get("text", "") for output in outputs] + [x.get("text/plain", "") for x in shown]
    return "\n".join(text), [data["image/png"] for data in shown if "image/png" in data]


def evaluations(text):
    return [float(score) for score in re.findall(r"Mean score (\S+)", text)]


def tagged(notebook, *tags):
    return [cell for cell in notebook.cells if set(tags) & set(cell.metadata.get("tags", []))]


@pytest.mark.parametrize(
    ("name", "runs", "least_score"),
    [
        pytest.param(MAIN, "reacher-ddpg", 35, marks=without_a_browser),
        ("notebooks/Reacher_Training.ipynb", "reacher-ppo", 30),
        ("notebooks/Tennis.ipynb", "tennis-ppo", 0.5),
        ("notebooks/Navigation.ipynb", "banana-dqn", 13),
    ],
)
def test_a_notebook_solves_its_task_unedited(name, runs, least_score, root, tmp_path):
    text, pictures = execute(nbformat.read(root / name, 4), tmp_path)
    assert (
        f"solved at episode {drlnd.load_run(tmp_path / 'runs' / f'{runs}-1').solved_episode}"
        in text
    )
    assert "Loading your latest run" in text
    assert evaluations(text)[-1] > least_score
    assert len(pictures) == 4  # the scores, the metrics, all runs' scores and the animation
    (report,) = tmp_path.glob("report*/Report.md")
    assert "**Solved at episode" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["Crawler", "Navigation_Pixels", "Soccer"])
def test_a_challenges_notebook_runs_with_its_training_cut_short(name, root, tmp_path):
    notebook = nbformat.read(root / f"notebooks/{name}.ipynb", 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("(env, agent", "(env, agent, episodes=1")
        cell.source = re.sub(r"episodes=[12]00", "episodes=4", cell.source)
        cell.source = cell.source.replace("report(folder,", "report(folder, episodes=4,")
    text, pictures = execute(notebook, tmp_path)
    assert "Loading your latest run" in text and "over 4 episodes" in text
    assert len(pictures) >= 3
    (report,) = tmp_path.glob("report*/Report.md")
    assert "**No view was used**" in report.read_text(encoding="utf-8")


def test_the_three_stages_of_training_score_in_order(root, tmp_path):
    text, pictures = execute(nbformat.read(root / "notebooks/Reacher_Observe.ipynb", 4), tmp_path)
    untrained, partly, fully = evaluations(text)
    assert untrained < 2 < partly < 30 < fully
    assert len(pictures) == 1


def test_the_studies_are_drawn_and_a_small_one_runs_live(root, tmp_path):
    shutil.copytree(root / "notebooks/studies", tmp_path / "studies")
    text, pictures = execute(nbformat.read(root / "notebooks/Parameter_Study.ipynb", 4), tmp_path)
    assert "noisy_sigma=0.17" in text and "lr_critic=0.001" in text
    assert len(pictures) == 3
    live = drlnd.load_study(tmp_path / "runs/banana-study").outcomes.values()
    assert [(run.status, len(run.scores)) for run in live] == 4 * [("finished", 20)]


def test_watching_needs_no_training_and_its_cells_run_twice(root, tmp_path):
    notebook = nbformat.read(root / MAIN, 4)
    cells = tagged(notebook, "setup", "watching")
    notebook.cells = [*cells, *(nbformat.v4.new_code_cell(cell.source) for cell in cells[:2])]
    text, pictures = execute(notebook, tmp_path)
    assert "Loading the shipped agent" in text
    first, again = evaluations(text)
    assert first == again > 39.3
    assert len(pictures) == 1


@without_a_browser
def test_the_stop_button_in_a_real_kernel_keeps_a_run_that_continues(root, tmp_path):
    cells = [cell for cell in nbformat.read(root / MAIN, 4).cells if cell.cell_type == "code"]
    manager, client = start_new_kernel(cwd=str(tmp_path))
    pressed = []

    def press_once_the_curve_moves(message):
        shown = message["content"].get("data", {}).get("text/plain", "")
        if not pressed and "score" in shown and message["msg_type"] == "update_display_data":
            pressed.append(manager.interrupt_kernel())

    def run(source):
        reply = client.execute_interactive(source, output_hook=press_once_the_curve_moves)
        assert reply["content"]["status"] == "ok", reply["content"]

    try:
        for cell in cells:
            run(cell.source)
            if "training" in cell.metadata.get("tags", []):
                break
        run("assert run.interrupted and run.agent is agent and 0 < len(run.scores) < 100")
        run("more = drlnd.resume(run.folder, episodes=len(run.scores) + 1)")
        run("assert more.scores[:-1] == run.scores and not more.interrupted")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        (MAIN, "reacher20"),
        (MAIN, "reacher1"),
        ("notebooks/Reacher_Training.ipynb", "reacher20-ppo"),
        ("notebooks/Tennis.ipynb", "tennis"),
        ("notebooks/Navigation.ipynb", "banana"),
        ("notebooks/Crawler.ipynb", "crawler"),
        ("notebooks/Navigation_Pixels.ipynb", "banana-pixels"),
        ("notebooks/Soccer.ipynb", "soccer"),
    ],
)
def test_a_notebooks_settings_are_the_measured_presets(name, preset, root):
    (cell,) = tagged(nbformat.read(root / name, 4), "settings")
    recipe = drlnd.find_preset(preset)
    names = {"Config": recipe.agent_type().config_type}
    exec(cell.source, names)
    kind, sizes = recipe.agent_type(), drlnd.sizes(recipe.env)
    ours, theirs = (kind(**sizes, config=it).config for it in (names["config"], recipe.config()))
    assert ours == theirs


def test_notebooks_are_kept_with_their_outputs_and_stay_small(root):
    for path in [root / MAIN, *root.glob("notebooks/*.ipynb")]:
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
        assert path.stat().st_size < 3_000_000
