"""The `drlnd` command: its arguments, and how a result or a refusal is printed."""

import gc
import io
import json
import logging
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout

from drlnd.command_line import commands
from drlnd.command_line.options import Parser
from unityagents import UnityException
lazy from drlnd.command_line.settings_help import settings_help
lazy from drlnd.tasks.launching import Launching

PATH_HELP = "a run folder, a checkpoint, or a shipped agent such as shipped:reacher20"
ENV_HELP = "sim:Reacher20, sim:Reacher1, sim:Tennis, a Unity build's path, or gym:Pendulum-v1"
TRUST_HELP = "import and launch what someone else's config.json names"
VARY_HELP = (
    "--vary SETTING VALUE VALUE ..., once for each factor, names what to vary: "
    "--vary tau 1e-3 1e-2 --vary hidden_sizes 64,64 128,128. Any other setting is fixed."
)
RANGE_HELP = (
    "--range SETTING LOW HIGH and --choose SETTING VALUE VALUE ... name what to search: --range "
    "tau 1e-3 0.3 --choose hidden_sizes 64,64 128,128. With neither, the usual ones are searched."
)


def make_parser() -> Parser:
    parser = Parser(
        prog="drlnd", description="Train, score and watch agents on the course's tasks."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Callable[[Namespace], commands.Result], about: str) -> Parser:
        own_help = function in (commands.train, commands.study, commands.tune)
        sub = subparsers.add_parser(
            function.__name__, help=about, description=about, add_help=not own_help
        )
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        sub.set_defaults(command=function, parser=sub)
        return sub

    train = command(commands.train, "train until solved, or to a given score or episode count")
    study = command(commands.study, "train a preset over a grid of settings and several seeds")
    tune = command(commands.tune, "search for the settings with which a preset learns soonest")
    for sub in (train, study, tune):
        sub.add_argument("preset", nargs="?", help="comes first; `drlnd presets` lists them")
        sub.add_argument("-h", "--help", action="store_true", help="show this help and exit")
    train.add_argument("--config", metavar="FILE", help="a run's config.json, in place of a preset")
    train.add_argument("--out", metavar="DIR", help="the run folder (default: a new one in runs/)")

    study.add_argument("--one-at-a-time", action="store_true", help="not every combination")
    study.add_argument("--seeds", nargs="+", default=["0-2"], help="such as 1,5,9 (default: 0-2)")
    study.add_argument("--out", metavar="DIR", help="default: runs/PRESET-study")
    study.epilog = VARY_HELP

    tune.add_argument("--trials", type=int, default=40, metavar="N", help="in all (default: 40)")
    tune.add_argument("--minutes", type=float, help="begin no trial after this long")
    tune.add_argument("--episodes", type=int, help="of each run (default: by the preset)")
    tune.add_argument("--seeds", nargs="+", default=["0-1"], help="of each trial (default: 0-1)")
    tune.add_argument("--fresh-seeds", nargs="+", default=["1000-1002"], help="for the best one")
    tune.add_argument("--out", metavar="DIR", help="default: runs/PRESET-tuning")
    tune.epilog = RANGE_HELP
    for sub in (study, tune):
        sub.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
        sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
        sub.set_defaults(config=None)

    resume = command(commands.resume, "continue a run, to its own goal or a new one")
    resume.add_argument("folder")
    resume.add_argument("--env", help="where the run's build is now")
    resume.add_argument("--episodes", type=int, help="stop at this episode, solved or not")
    resume.add_argument("--steps", type=int, help="stop at this step, solved or not")
    resume.add_argument("--score", type=float, help="stop at this 100-episode average")
    resume.add_argument("--accept-edits", action="store_true", help="go on with changed code")
    for sub in (train, resume):
        sub.add_argument("--trust", action="store_true", help=TRUST_HELP)

    evaluate = command(commands.evaluate, "score a run folder or a checkpoint, without noise")
    watch = command(commands.watch, "write an animation; a real build also plays in its window")
    export = command(commands.export, "write a policy as ONNX or .pt2, for programs without drlnd")
    for sub in (evaluate, watch, export):
        sub.add_argument("path", help=PATH_HELP)
        sub.add_argument("--forward", help='for a checkpoint that is not ours: "fc1 relu fc2 tanh"')
    for sub in (evaluate, watch):
        sub.add_argument("--env", help=f"{ENV_HELP} (default: the task's simulator)")
        sub.add_argument("--against", metavar="PATH", help="Soccer's other team (default: random)")
        sub.add_argument("--seed", type=int, default=0)
        sub.add_argument("--reset-parameters", help="such as goal_size=4,goal_speed=2")
        sub.add_argument("--ignore-wrappers", action="store_true", help="that it was trained under")
    evaluate.add_argument("--episodes", type=int, default=100)
    watch.add_argument("--out", metavar="FILE", help=".gif, .png or .webp (default: watch.gif)")
    export.add_argument("--out", metavar="FILE", help=".onnx or .pt2 (default: policy.onnx)")

    plot = command(commands.plot, "draw the learning curves of run folders, or of studies")
    plot.add_argument("folders", nargs="+", metavar="DIR")
    plot.add_argument("--out", metavar="FILE", help="default: scores.png")

    runs = command(commands.runs, "list your runs, with the settings and code that differ")
    runs.add_argument("task", nargs="?", help="only those of this task, such as Reacher")
    runs.add_argument("--folder", default="runs", metavar="DIR", help="default: runs")

    report = command(commands.report, "write a run's report, with its weights and its code")
    report.add_argument("run", help="a run's folder or name, latest, or best")
    report.add_argument("--out", default="report", metavar="DIR", help="default: report")
    report.add_argument("--env", help="where to evaluate it (default: the task's simulator)")
    report.add_argument("--episodes", type=int, default=100, help="of the evaluation")

    for sub in (train, study, tune, resume, evaluate, watch, report):
        build = sub.add_argument_group("for a real Unity build")
        build.add_argument("--no-graphics", action="store_true", help="run it without a window")
        build.add_argument("--timeout-wait", metavar="SECONDS", help="for its answer (default: 60)")

    command(commands.presets, "list the presets")

    fetch = command(commands.fetch, "download Unity's build of a task for this platform")
    fetch.add_argument(
        "task", help="reacher20, reacher1, banana, tennis, crawler, visualbanana or soccer"
    )
    fetch.add_argument("--folder", default=".", help="where to unpack it (default: here)")
    return parser


def _parse(words: list[str]) -> Namespace:
    parser = make_parser()
    if words[:1] not in (["train"], ["study"], ["tune"]):
        return parser.parse_args(words)
    # Without a preset in its place, argparse would take some setting's value for one.
    no_preset = [""] if words[1:2] and words[1].startswith("-") else []
    given, settings = parser.parse_known_args([words[0], *no_preset, *words[1:]])
    given.settings = settings
    if given.help:
        print(f"{given.parser.format_help()}\n{settings_help(commands.chosen_recipe(given))}")
        raise SystemExit(0)
    return given


def main(words: Sequence[str] | None = None) -> int:
    sys.path.insert(0, "")  # as under `python -m`: an agent in the working directory is found
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot spell every path
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("unityagents").setLevel(logging.WARNING)
    try:
        given = _parse(list(sys.argv[1:] if words is None else words))
        asked = {name: it for name in Launching.model_fields if (it := getattr(given, name, None))}
        # Standard output is for the result alone.
        with redirect_stdout(sys.stderr), Launching(**asked).applied():
            result = given.command(given)
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error
        print(f"drlnd: {cause}", file=sys.stderr)
        return 1
    except (ValueError, ArithmeticError, MemoryError, UnityException) as error:
        print(f"drlnd: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("drlnd: Interrupted.", file=sys.stderr)
        return commands.INTERRUPTED
    print(json.dumps(result.fields) if given.json else result.text)
    return result.status


def program() -> int:
    """`main`, in a process of its own."""
    # Importing torch makes a million objects, which the collector would search again and again,
    # and for two seconds more at exit.
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()
    # One of torch's C libraries takes those for leaks, and lists them once Python has ended.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    return status
