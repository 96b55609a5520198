"""The one training loop. It knows no algorithm and no task."""

import math
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from drlnd.files import write_bytes
from drlnd.learning.agent import BaseAgent
from drlnd.learning.optimizer import DivergedError
from drlnd.learning.threads import using_threads
from drlnd.running.checkpoints import Weights, are_finite, copy_weights
from drlnd.running.episodes import Episodes
from drlnd.running.folder import SCORES, STATE, SUMMARY
from drlnd.running.interruption import Interruption
from drlnd.running.recipe import Recipe
from drlnd.running.run import Run
from drlnd.running.stored_json import RUN_VERSION, write_json
from drlnd.running.tensor_file import write_tensors
from drlnd.showing.progress import Progress
from drlnd.showing.tensorboard import TensorBoard
from drlnd.tasks.arena import Arena

SAVE_SECONDS = 10  # or longer, so that saving a large buffer stays under SAVE_SHARE of the time
SAVE_SHARE = 0.02
REVIEW_STEPS = 1000  # the weights are looked at, and kept if they are sound, this often
BEST_OF = 10  # the best policy is the one after the best run of this many episodes
HISTORY = ("scores", "seconds", "steps", "metrics", "solved_episode")


class Training:
    """An agent, an arena and a folder, from which the same run can be continued."""

    def __init__(self, arena: Arena, agent: BaseAgent, recipe: Recipe, folder: Path) -> None:
        self.arena, self.agent, self.recipe, self.folder = arena, agent, recipe, folder
        self.episodes = Episodes(arena, recipe.environment_seed)
        self.run = Run(folder, arena.task.target, agent=agent)
        self.steps, self.seconds = 0, 0.0
        self.latest: Weights = copy_weights(agent)
        self.best, self.best_score = self.latest, -math.inf
        self.reviewed = 0  # episodes that had been played at the last review
        agent.reset()

        # The 100-episode average, and the episode, at which to stop.
        counted = recipe.episodes or recipe.steps
        self.until = arena.task.target if recipe.score is None and not counted else recipe.score
        usual = None if recipe.steps else arena.task.max_episodes
        self.limit = min(filter(None, (recipe.episodes, recipe.max_episodes)), default=usual)

    def train(self, show_progress: bool) -> Run:
        """Play and learn until the goal is reached or the user interrupts."""
        with ExitStack() as stack:
            stop = stack.enter_context(Interruption())
            stack.enter_context(using_threads(self.agent.config.threads))
            stack.enter_context(np.errstate(over="ignore", invalid="ignore"))  # see _give_up
            watchers: list[Progress | TensorBoard] = []
            if self.recipe.tensorboard:
                watchers.append(stack.enter_context(TensorBoard(self.run)))
            if show_progress:
                progress = Progress(self.run, self.limit, self.until, self.recipe.steps)
                watchers.append(stack.enter_context(progress))
            try:
                self._play(stop, watchers)
            except Exception as error:
                self._give_up(error)
            self.run.interrupted = stop.requested
            self.save()
        return self.run

    def _play(self, stop: Interruption, watchers: list[Progress | TensorBoard]) -> None:
        agent, episodes, run = self.agent, self.episodes, self.run
        last_step = self.recipe.steps or math.inf
        before, agent.learning_seconds = self.seconds, 0.0
        start = time.perf_counter() - before
        next_save = self.seconds + SAVE_SECONDS
        finished = self._has_finished()
        while not (finished or stop.requested):
            if episode := episodes.take():
                run.add(episode[1], time.perf_counter() - start, self.steps, agent.take_metrics())
                finished = self._has_finished()
            elif self.steps >= last_step:
                break
            else:
                episodes.step(agent.choose, agent.take)
                self.steps += 1
                if self.steps % REVIEW_STEPS:
                    continue
                self._review()
            for watcher in watchers:
                watcher.update(self.steps)
            self.seconds = time.perf_counter() - start
            if self.seconds >= next_save:
                # Windows cannot replace a file that is open, in Excel say. A later save will.
                with suppress(PermissionError):
                    self.save()
                spent = time.perf_counter() - start - self.seconds
                next_save = self.seconds + max(SAVE_SECONDS, spent / SAVE_SHARE)
        self.seconds = time.perf_counter() - start
        parts = {"environment": episodes.environment_seconds, "learning": agent.learning_seconds}
        run.seconds_in = parts | {"acting": self.seconds - before - sum(parts.values())}
        if stop.requested:  # a review now could pick another best than an unbroken run does
            self._sound_weights()
        else:
            self._review()

    def has_reached_goal(self) -> bool:
        out_of_steps = self.steps >= (self.recipe.steps or math.inf)
        return out_of_steps or self._has_finished()

    def _has_finished(self) -> bool:
        return self.run.has_reached(self.until) or len(self.run.scores) >= (self.limit or math.inf)

    def _sound_weights(self) -> Weights:
        weights = copy_weights(self.agent)
        if not are_finite(weights):
            raise DivergedError("A weight became nan")
        self.latest = weights
        return weights

    def _review(self) -> None:
        weights, scores = self._sound_weights(), self.run.scores
        if not scores:
            self.best = weights
        elif len(scores) > self.reviewed:
            recent = scores[min(self.reviewed, max(0, len(scores) - BEST_OF)) :]
            self.reviewed, score = len(scores), sum(recent) / len(recent)
            if score >= self.best_score or len(scores) <= BEST_OF:
                self.best, self.best_score = weights, score

    def _give_up(self, error: Exception) -> None:
        """Keep what is still good. The state to resume from stays that of the last save."""
        self._save_results()
        if not (isinstance(error, DivergedError) or self._acts_badly()):
            raise error
        cause = error if isinstance(error, DivergedError) else "An action became nan"
        raise DivergedError(
            f"{cause} in episode {len(self.run.scores) + 1}, so training stopped; the last good "
            f"weights are in {self.folder}, and lower learning rates may help."
        ) from None

    def _acts_badly(self) -> bool:
        actions = self.agent.act(self.episodes.states, add_noise=False)
        return not torch.as_tensor(actions).isfinite().all()

    def save(self) -> None:
        """The state goes first and in one file, so that it is whole whenever the process dies."""
        self._sound_weights()
        world = self.arena.snapshot() or {}
        state = {
            "version": RUN_VERSION,
            "settings": self.agent.config.model_dump(mode="json"),
            "agent": self.agent.state_dict(),
            "episodes": self.episodes.state_dict(),
            "world": {name: torch.from_numpy(array) for name, array in world.items()},
            "history": {name: getattr(self.run, name) for name in HISTORY},
            "loop": (self.steps, self.seconds, self.best, self.best_score, self.reviewed),
        }
        write_tensors(self.folder / STATE, state)
        self._save_results()

    def _save_results(self) -> None:
        for prefix, weights in (("checkpoint", self.latest), ("best", self.best)):
            for name, state in weights.items():
                write_tensors(self.folder / f"{prefix}_{name}.pth", state)
        write_json(self.folder / SUMMARY, self.run.summary())
        try:
            write_bytes(self.folder / SCORES, self.run.table().encode())
        except PermissionError:
            raise PermissionError(
                f"{self.folder / SCORES} cannot be replaced, as when Excel has it open; the rest "
                "of the run is saved, so close it and resume the run to write it."
            ) from None

    def restore(self, state: dict[str, Any]) -> None:
        settings = self.agent.config.model_dump(mode="json")
        for name, value in state["settings"].items():
            if name not in ("device", "threads") and settings[name] != value:
                raise ValueError(f"it has {name}={value}; to change settings, use start_from.")
        fresh = self.episodes.states.copy()
        self.agent.load_state_dict(state["agent"])
        self.episodes.load_state_dict(state["episodes"])
        for name in HISTORY:
            setattr(self.run, name, state["history"][name])
        self.steps, self.seconds, self.best, self.best_score, self.reviewed = state["loop"]
        self.latest = copy_weights(self.agent)
        unity = self.arena.unity
        if unity and unity.simulator and state["world"]:
            unity.restore({name: tensor.numpy() for name, tensor in state["world"].items()})
        else:  # a real build or a Gymnasium task cannot be put back where it was
            self.episodes.restart(fresh)
            self.agent.reset()
