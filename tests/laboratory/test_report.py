import re
import shlex
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from PIL import Image

import ddpg_agent
import drlnd
from drlnd.command_line import main
from drlnd.policies.checkpoints import load_policy

TEXT, PAGE = Path("report/Report.md"), Path("report/Report.html")
MINE = r"""
My <script>document.title = "run"</script> <b>words</b> cost $5 or $6, and <img src=x onerror=f()>.
[A link](javascript:alert(1)), $\text{<u>a</u>} \href{javascript:f()}{x}$, $\frac{$ and $\tau^2$.

![My own curve](mine.png) ![Far away](http://127.0.0.1:9/a.png) ![No picture](config.json)
"""


def report(run="latest", **options):
    return drlnd.report(run, episodes=2, **options).read_text(encoding="utf-8")


def elements(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def contents():
    return {path: path.read_bytes() for path in Path("report").rglob("*.*")}


def test_it_describes_an_edited_run_and_its_weights_score_what_it_says(root):
    def command(line, folder="."):
        words = [sys.executable, "-m", *shlex.split(line)]
        return subprocess.check_output(words, cwd=folder, text=True)

    model = (root / "ddpg_model.py").read_text(encoding="utf-8").replace("nn.ReLU()", "nn.ELU()")
    Path("ddpg_model.py").write_text(model, encoding="utf-8")
    command("drlnd train reacher20 --episodes 3 --hidden-sizes 48,24 --tau 0.2 --n-step 2")
    Path("ddpg_model.py").unlink()
    assert main(["report", "reacher20-1", "--out", "report", "--episodes", "2"]) == 0

    text = TEXT.read_text(encoding="utf-8")
    for fact in [
        "| tau | 0.2 |",
        "| hidden_sizes | 48, 24 |",
        "| noise_sigma | 0.7 at step 0, 0.3 at step 2000 |",
        "for $n = 2$ steps",
        "| linear (hidden.fc1) | 25 to 48 | 1,248 |\n| elu | 48 |",
        "| linear (joint_layers.fc1) | 29 to 48 | 1,440 |\n| layer norm",
        "**Not solved.**",
        "from drlnd's simulator",
        "**A view was used** (reacher)",
    ]:
        assert fact in text
    assert "ReLU" not in text
    assert Path("report/code/ddpg_model.py").read_text(encoding="utf-8") == model
    shutil.rmtree("runs")
    printed = command(re.search("drlnd evaluate .*", text)[0], "report").strip()
    assert printed in text and float(printed.split()[2]) > 1


@pytest.mark.parametrize(
    ("preset", "changes", "facts"),
    [
        ("banana", {"view": None, "noisy": True}, ["No view", "Q-network", "Fortunato", "dueling"]),
        ("tennis-mappo", {}, ["Proximal", "MAPPO", "| 28 to 16 |"]),
        ("reacher20-d4pg", {"twin_critics": True}, ["D4PG", "21 evenly", "TD3", "softmax"]),
        ("cartpole-ppo", {}, ["Gymnasium's CartPole-v1", '--env "gym:CartPole-v1*8"']),
        ("reacher1", {"reset_parameters": {"goal_size": 9}}, ["**Note:** with goal_size=9"]),
    ],
)
def test_each_algorithm_and_condition_is_told(preset, changes, facts, train):
    changes = changes | {"hidden_sizes": (16,), "episodes": 1, "progress": False}
    text = report(drlnd.train_preset(preset, **changes))
    assert [fact for fact in facts if fact not in text] == []
    assert "$" not in PAGE.read_text(encoding="utf-8")


def test_a_run_of_version_1_has_a_report(root):
    shutil.copytree(root / "tests/drlnd/fixtures/run-version-1", "runs/old")
    text = report("old")
    assert "Deep Deterministic" in text and "| ReLU |" in text and "| Tensor | Shape |" in text


class Halved(ddpg_agent.Agent):
    def act(self, states, add_noise=True):
        return super().act(states, add_noise) / 2


def test_a_run_whose_checkpoint_needs_its_agent_is_played_by_that(monkeypatch):
    monkeypatch.setitem(sys.modules, "halved_agent", sys.modules[__name__])
    monkeypatch.setattr(Halved, "__module__", "halved_agent")
    agent = Halved(33, 4, config=ddpg_agent.Config(view="reacher", update_every=50))
    run = drlnd.train("sim:Reacher1", agent, episodes=1)
    with pytest.raises(ValueError, match="it needs its agent"):
        load_policy(run)
    assert str(drlnd.evaluate("sim:Reacher1", agent, 2, seed=1000)) in report()


def test_a_students_words_outlast_each_new_report(train):
    train()
    text = report().replace("## Discussion\n", "## Discussion\n\nTau matters: τ.\n")
    TEXT.write_text(text.replace("| --- |", "| ------ |"), encoding="utf-8-sig", newline="\r\n")
    assert "Tau matters: τ." in report()
    train("banana")
    text = report()
    assert "Tau matters: τ." in text and "Banana" in text and "reacher" not in text.lower()
    assert "Tau matters: τ." in PAGE.read_text(encoding="utf-8")
    names = {path.name for path in contents()}
    assert "dqn_agent.py" in names and names.isdisjoint({"checkpoint_critic.pth", "ddpg_agent.py"})

    TEXT.write_text(text.replace("**Not solved.**", "**Nearly solved.**"), encoding="utf-8")
    assert "Nearly solved" in report()
    train("banana", seed=1)
    before = contents()
    with pytest.raises(ValueError, match="You have edited the results block"):
        report()
    assert contents() == before


def test_nothing_of_anyone_elses_is_replaced(train):
    run = train()
    Path("report").mkdir()
    TEXT.write_text("# My old report\n")
    Path("report/checkpoint_actor.pth").write_bytes(b"from 2019")
    before = contents()
    with pytest.raises(ValueError, match=r"checkpoint_actor\.pth is not as a report left it"):
        report()
    assert contents() == before
    Path("report/checkpoint_actor.pth").unlink()
    assert report().startswith("# My old report\n\n<!--")
    with pytest.raises(ValueError, match="is a run's own folder"):
        report(out=run.folder)


def test_only_ones_own_run_is_handed_in(train):
    for shipped in "shipped", "shipped:banana", drlnd.shipped():
        with pytest.raises(ValueError, match="a shipped agent"):
            report(shipped)
    train(steps=1)
    with pytest.raises(ValueError, match="at least one episode"):
        report()
    assert not Path("report").exists()


def test_typed_text_stays_text_and_the_page_fits_a_phone_with_no_network(train, page):
    name = "$a$ _b_ [c](d) &amp; `e`" + " <i>f|" * (sys.platform != "win32")
    report(train(out=f"runs/{name}"))
    Image.new("RGB", (900, 20)).save("report/mine.png")
    with TEXT.open("a", encoding="utf-8") as file:
        file.write(MINE)
    report()
    found = elements(PAGE.read_text(encoding="utf-8"))
    assert {tag for tag, _ in found}.isdisjoint({"script", "b", "u", "i", "a", "em", "link"})
    assert not any("href" in attributes for _, attributes in found)
    pictures = [attributes for tag, attributes in found if tag == "img"]
    assert [it["src"][:14] for it in pictures] == ["data:image/png"] * 2
    assert "training episodes" in pictures[0]["alt"] and pictures[1]["alt"] == "My own curve"

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.set_viewport_size({"width": 420, "height": 800})
    page.goto(PAGE.absolute().as_uri())
    page.screenshot(path="report.png", full_page=True)
    words = page.locator("body").inner_text()
    assert name in words and MINE.split("\n")[1] in words and "drlnd:" not in words
    assert requests == [page.url] and page.title() == "Report: Reacher"
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert page.locator("math").last.bounding_box()["width"] > 5
