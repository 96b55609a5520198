"""The one training loop. It knows no algorithm and no task, and calls `reset`, `act` and `step`."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from drlnd.learning.agent import DivergedError
from drlnd.learning.threads import using_threads
from drlnd.policies.checkpoints import fitted_weights
from drlnd.policies.holdings import networks_of
from drlnd.policies.policy import Policy
from drlnd.policies.records import TRAINED, left_empty
from drlnd.policies.tensor_file import write_tensors
from drlnd.tasks.arena import Arena, Environment
from drlnd.training import global_random
from drlnd.training.callbacks import Callback
from drlnd.training.calls import Calls
from drlnd.training.conditions import conditions_of
from drlnd.training.episodes import Episodes, NotANumberError
from drlnd.training.evaluation import evaluate
from drlnd.training.folder import STATE
from drlnd.training.goal import Goal
from drlnd.training.interruption import Interruption
from drlnd.training.keeper import Keeper
from drlnd.training.recipe import Recipe, current_settings
from drlnd.training.run import Run
from drlnd.training.saving import write_results
from drlnd.training.stored_json import RUN_VERSION

SAVE_SECONDS = 10  # or longer, so that saving a large buffer stays under SAVE_SHARE of the time
SAVE_SHARE = 0.02
REVIEW_STEPS = 1000  # the weights are looked at, and kept if they are sound, this often
TRIAL_EPISODES, TRIAL_SEED = 10, 500  # for choosing the best weights
HISTORY = ("scores", "seconds", "steps", "metrics", "solved_episode", "uncounted", "started")


class Training:
    """An agent, an arena and a folder, from which the same run can be continued."""

    def __init__(
        self, arena: Arena, calls: Calls, recipe: Recipe, folder: Path, code: dict[str, str]
    ) -> None:
        """`code` holds the digests of the agent's files."""
        self.arena, self.recipe, self.folder = arena, recipe, folder
        self.calls, self.agent = calls, calls.agent
        if arena.task.is_match and (opponent := getattr(self.agent, "opponent", None)):
            arena.play_against(opponent)
        self.episodes = Episodes(arena, recipe.environment_seed)
        if recipe.steps:  # then an episode need never end
            self.episodes.longest = math.inf
        self.run = Run(folder, arena.task.target, agent=self.agent, goal=recipe.score)
        self.run.task, self.run.environment = arena.task.name, arena.description
        self.run.recipe, self.run.code = recipe.model_dump(mode="json"), code
        self.goal, self.steps, self.seconds = Goal.of(recipe, arena.task), 0, 0.0
        TRAINED.update(dict.fromkeys(networks_of(self.agent).values(), arena.wrappers))
        self.keeper = Keeper(calls, arena.policy_settings)
        self._interruption, self._stopping, self._learning_seconds = Interruption(), False, 0.0
        self._random: dict[str, Any] | None = None  # the global generators' state, if resumed
        calls.reset()

    def stop(self) -> None:
        """For a callback: end the run here, and save it."""
        self._stopping = True

    def train(self, callbacks: Sequence[Callback] = ()) -> Run:
        """Play and learn until the goal is reached, or the user or a callback stops it."""
        with ExitStack() as stack:
            stack.enter_context(self._interruption)
            stack.enter_context(using_threads(self.recipe.settings.get("threads", 1)))
            stack.enter_context(np.errstate(over="ignore", invalid="ignore"))  # see _give_up
            if self.calls.is_ours:  # whatever a student adds to it then follows the seed too
                stack.enter_context(global_random.borrowed_global_state())
                global_random.seed_globally(self.recipe.seed)
                if self._random:
                    global_random.set_global_state(self._random)
            if not self.steps:
                self.save()
            for callback in callbacks:
                callback.on_start(self)
                stack.callback(callback.on_end, self)
            try:
                self._play(callbacks)
            except KeyboardInterrupt:
                self.run.interrupted = True
                self.save(between_steps=False)
            except NotANumberError as error:  # the agent has not been shown it
                self.save(between_steps=False)
                raise NotANumberError(
                    f"{error} The run so far is saved in {self.folder}, and can be resumed."
                ) from None
            except Exception as error:
                self._give_up(error)
            else:
                self.run.interrupted = self._interruption.requested
                self.save(is_last=not self.run.interrupted)
        return self.run

    def _play(self, callbacks: Sequence[Callback]) -> None:
        calls, episodes, run, interruption = self.calls, self.episodes, self.run, self._interruption
        last_step = self.recipe.steps or math.inf
        before = self.seconds
        start = time.perf_counter() - before
        next_save = self.seconds + SAVE_SECONDS
        finished = self.goal.is_met(run)
        while not (finished or self._stopping or interruption.requested):
            if episode := episodes.take():
                self._count(self.arena.task.score(episode[1]), time.perf_counter() - start)
                for callback in callbacks:
                    callback.on_episode(self)
                finished = self.goal.is_met(run)
            elif self.steps >= last_step:
                break
            else:
                if episodes.step(calls.explore, self._learn):
                    calls.reset()
                self.steps += 1
                for callback in callbacks:
                    callback.on_step(self)
                if self.steps % REVIEW_STEPS:
                    continue
                self.keeper.review(episodes.states, run.scores)
            self.seconds = time.perf_counter() - start
            if self.seconds >= next_save:
                # Windows cannot replace a file that is open, in Excel say. A later save will.
                with suppress(PermissionError):
                    self.save()
                spent = time.perf_counter() - start - self.seconds
                next_save = self.seconds + max(SAVE_SECONDS, spent / SAVE_SHARE)
        self.seconds = time.perf_counter() - start
        parts = {"environment": episodes.environment_seconds, "learning": self._learning_seconds}
        run.seconds_in = parts | {"acting": self.seconds - before - sum(parts.values())}
        if interruption.requested:  # a review now could pick another best than an unbroken run does
            self.keeper.keep_latest(episodes.states)
        else:
            self.keeper.review(episodes.states, run.scores)

    def _count(self, score: float, seconds: float) -> None:
        run, metrics = self.run, self.calls.metrics()
        if self.arena.has_curriculum and self.arena.unity:
            lessons = self.arena.unity.curriculum
            metrics["lesson"] = lessons.lesson_number
            run.uncounted += lessons.lesson_number < lessons.max_lesson_number
            shares = (
                self.steps / (self.recipe.steps or math.inf),
                (len(run.scores) + 1) / (self.goal.episodes or math.inf),
            )
            if self.arena.advance_curriculum(score, max(shares)) and not self.calls.timestep:
                self.episodes.restart(self.arena.env.reset()[0])  # they began under the old lesson
        run.add(score, seconds, self.steps, metrics)
        self.calls.episodes = len(run.scores)

    def _learn(self, *transition: np.ndarray) -> None:
        """Only storing a transition counts as acting, if the agent tells when it does more."""
        updates, start = getattr(self.agent, "updates", math.nan), time.perf_counter()
        self.calls.step(*transition)
        if getattr(self.agent, "updates", math.nan) != updates:
            self._learning_seconds += time.perf_counter() - start

    def _give_up(self, error: Exception) -> None:
        """Keep what is still good. The state to resume from stays that of the last save."""
        with self._interruption.shielded():
            self._save_results(self._trial(is_last=False))
        if not (isinstance(error, DivergedError) or self._acts_badly()):
            raise error
        cause = error if isinstance(error, DivergedError) else "An action became nan"
        raise DivergedError(
            f"{cause} in episode {len(self.run.scores) + 1}, so training stopped; the last good "
            f"weights are in {self.folder}, and lower learning rates may help."
        ) from None

    def _acts_badly(self) -> bool:
        with suppress(Exception):  # the error that stopped the run is the one to show
            return not np.isfinite(self.calls.play(self.episodes.states)).all()
        return False

    def save(self, between_steps: bool = True, is_last: bool = False) -> None:
        """The state goes first and in one file, so that it is whole whenever the process dies.

        In the middle of a step, which may hang, the environment is left out.
        """
        with self._interruption.shielded():
            keeper = self.keeper
            keeper.keep_latest(self.episodes.states if between_steps else None)
            world = (self.arena.snapshot() if between_steps else None) or {}
            with left_empty():  # the latest weights' records serve for the targets too
                agent = self.agent.state_dict() if self.calls.is_ours else None
            state = {
                "version": RUN_VERSION,
                "settings": self.recipe.settings,
                "code": self.run.code,
                "environment": self.arena.identity,
                "agent": agent,
                "latest": keeper.latest,
                "random": global_random.global_state(),
                "episodes": self.episodes.state_dict(),
                "timestep": self.calls.timestep,
                "world": {name: torch.from_numpy(array) for name, array in world.items()},
                "history": {name: getattr(self.run, name) for name in HISTORY},
                "loop": (self.steps, self.seconds, keeper.best, keeper.best_score, keeper.reviewed),
            }
            write_tensors(self.folder / STATE, state)
            self._save_results(self._trial(is_last) if between_steps else None)

    def _save_results(self, trial: Callable[[Policy], list[float]] | None) -> None:
        self.run.conditions = conditions_of(self.recipe, self.arena, self.agent, self.run)
        with global_random.borrowed_global_state():
            best = self.keeper.proven_best(self.run.scores, trial)
        write_results(self.run, self.keeper.latest, best)

    def _trial(self, is_last: bool) -> Callable[[Policy], list[float]] | None:
        """How to score a policy. The run's own environment serves only once it is done with."""
        arena, parameters = self.arena, None
        env: Environment | None = arena.name or (arena.env if is_last else None)
        episodes = TRIAL_EPISODES
        if arena.unity:  # a real build would take too long
            env, episodes = arena.task.trial or (None, 0)
            parameters = arena.unity.reset_parameters
        if env is None:
            return None
        options: dict[str, Any] = {"seed": TRIAL_SEED, "reset_parameters": parameters}
        return lambda policy: evaluate(env, policy, episodes, **options).scores

    def restore(self, state: dict[str, Any]) -> None:
        for name, value in current_settings(state["settings"]).items():
            if name not in ("device", "threads") and self.recipe.settings[name] != value:
                raise ValueError(f"it has {name}={value}; to change settings, use start_from.")
        fresh, keeper = self.episodes.states.copy(), self.keeper
        fitted_weights(self.agent, state.get("latest", {}))
        self.agent.load_state_dict(state["agent"])
        self.episodes.load_state_dict(state["episodes"])
        for name in state["history"].keys() & HISTORY:
            setattr(self.run, name, state["history"][name])
        self.steps, self.seconds, keeper.best, keeper.best_score, keeper.reviewed = state["loop"]
        self._random, self.calls.timestep = state["random"], state.get("timestep", 0)
        self.calls.episodes = len(self.run.scores)
        unity = self.arena.unity
        if unity and unity.simulator and state["world"]:
            self.arena.restore({name: tensor.numpy() for name, tensor in state["world"].items()})
        else:  # a real build or a Gymnasium task cannot be put back where it was
            self.episodes.restart(fresh)
            self.calls.reset()
        TRAINED.update(dict.fromkeys(networks_of(self.agent).values(), self.arena.wrappers))
        keeper.keep_latest(self.episodes.states)
