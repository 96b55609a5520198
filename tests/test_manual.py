"""The README and docs/: their code runs, their commands work, and their links lead somewhere."""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import torch
from markdown_it import MarkdownIt

import drlnd
from drlnd import command_line
from drlnd.training import evaluation
from drlnd.training.goal import Goal
from unityagents import UnityEnvironment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What runs these, which need the network, a browser or the other libraries.
ELSEWHERE = {
    "-m venv": ".ci/run",
    "jupyter lab": "tests/test_jupyterlab.py",
    "benchmarks/speed.py": "nothing: it needs the other libraries, and a quiet machine",
    "drlnd fetch": "tests/drlnd/test_builds.py",
}


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield from (token, *(token.children or ()))


@pytest.fixture
def cut_short(tmp_path, monkeypatch):
    """Each command trains for one more episode, and evaluates for two."""
    is_met, request, played = Goal.is_met, evaluation.Request, {}

    def sooner(goal, run, steps=0):
        return len(run.scores) > played.setdefault(id(run), (run, len(run.scores)))[1] or is_met(
            goal, run, steps
        )

    monkeypatch.setattr(Goal, "is_met", sooner)
    monkeypatch.setattr(evaluation, "Request", lambda **given: request(**given | {"episodes": 2}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    layers = {"fc1": torch.nn.Linear(33, 8), "fc2": torch.nn.Linear(8, 4)}
    torch.save(torch.nn.ModuleDict(layers).state_dict(), "their_actor.pth")


def run_command(line, monkeypatch):
    program, *words = shlex.split(line, comments=True)
    if Path(program).name == "drlnd":
        assert command_line.main(words) == 0, line
    else:
        assert program == "python", line
        monkeypatch.setattr(sys, "argv", words)
        runpy.run_path(str(ROOT / words[0]), run_name="__main__")


# test_extending.py runs that page, at full length.
@pytest.mark.parametrize(
    "page", [it for it in PAGES if it.stem != "extending"], ids=lambda it: it.stem
)
def test_each_block_runs(page, cut_short, monkeypatch):
    names = {}
    for block in (token for token in tokens(page) if token.type == "fence"):
        if block.info == "python":
            exec(block.content, names)
        elif block.info == "json":
            Path("lessons.json").write_text(block.content)
            with UnityEnvironment("sim:Reacher1", curriculum="lessons.json") as env:
                env.reset()
                first = json.loads(block.content)["parameters"]["goal_size"][0]
                assert env.reset_parameters["goal_size"] == first
        else:
            for line in block.content.splitlines():
                if not any(piece in line for piece in ELSEWHERE):
                    run_command(line, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.stem)
def test_each_command_option_function_and_script_in_the_text_exists(page):
    commands = command_line.make_parser()._subparsers._group_actions[0].choices
    options = {name for it in commands.values() for name in it._option_string_actions}
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    options |= {f"--{it.replace('_', '-')}" for it in re.findall(r"^- `(\w+)`", reference, re.M)}
    options |= {"--vary", "--range", "--choose", "--index-url"}  # the last is pip's
    for code in (token.content for token in tokens(page) if token.type == "code_inline"):
        if found := re.match(r"drlnd (\w+)", code):
            assert found[1] in commands, code
        if found := re.match(r"drlnd\.(\w+)", code):
            assert hasattr(drlnd, found[1]), code
        if code.startswith(("--", "drlnd ")):
            assert set(re.findall(r"--[\w-]+", code)) <= options, code
        for path in re.findall(r"(?:benchmarks|tests|docs|python)/[\w/.]+", code):
            assert (ROOT / path).exists(), code


def test_no_link_is_broken():
    documents = {page: page.read_text(encoding="utf-8") for page in [*PAGES, ROOT / "CHANGELOG.md"]}
    for path in [*ROOT.glob("*.ipynb"), *ROOT.glob("notebooks/*.ipynb")]:
        cells = json.loads(path.read_bytes())["cells"]
        documents[path] = "".join(line for it in cells for line in it["source"])
    for page, text in documents.items():
        for link in re.findall(r'(?:\]\(|src=")([\w./#-]+)[)"]', text):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", documents[target].lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
                assert anchor in anchors, f"{page.name}: {link}"


def test_the_list_of_settings_is_that_of_the_code():
    script = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8")


def test_the_manual_stays_short():
    assert len(PAGES) <= 12
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES) <= 12_000
