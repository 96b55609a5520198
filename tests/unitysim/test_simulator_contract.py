"""What the layers above rely on, whichever simulator they are given."""

from itertools import combinations

import numpy as np
import pytest

import unitysim

# Steps of random play that are sure to pass the end of an episode.
PAST_AN_END = {
    "ReacherBrain": 1010,
    "TennisBrain": 200,
    "BananaBrain": 310,
    "CrawlerBrain": 330,
    "GoalieBrain": 610,
}
# A velocity in the newest frame: zero when an episode starts, and seldom so in random play.
VELOCITY = {
    "ReacherBrain": slice(7, 13),
    "TennisBrain": slice(18, 20),
    "BananaBrain": slice(35, 37),
    "CrawlerBrain": slice(11, 14),
    "GoalieBrain": slice(0, 224),  # the older frames serve as well
}


@pytest.fixture(params=[*unitysim.NAMES, "Tennis3", "Banana3", "Soccer3"])
def name(request):
    return request.param


def random_actions(simulator, generator):
    if simulator.brain.discrete:
        actions = generator.integers(simulator.brain.action_size, size=(simulator.agents, 1))
    else:
        actions = generator.uniform(-1, 1, (simulator.agents, simulator.brain.action_size))
    return actions.astype(np.float32)


def play(simulator, steps=None):
    """Yields each outcome, and resets when the client would have to."""
    generator = np.random.default_rng(0)
    for _ in range(PAST_AN_END[simulator.brain.name] if steps is None else steps):
        outcome = simulator.step(random_actions(simulator, generator))
        yield outcome
        if outcome.global_done:
            yield simulator.reset()


def started(name, seed=0):
    simulator = unitysim.make(name, seed)
    simulator.reset()
    return simulator


def same(first, second):
    return all(
        all(map(np.array_equal, *pair, strict=True)) for pair in zip(first, second, strict=True)
    )


def test_shapes_and_types(name):
    simulator = unitysim.make(name)
    rows, brain = simulator.agents, simulator.brain
    assert rows == simulator.copies * simulator.agents_per_copy
    first = simulator.reset()
    assert not (first.rewards.any() or first.done.any() or first.max_reached.any())
    assert not first.global_done
    for outcome in [first, *play(simulator)]:
        assert [(part.shape, part.dtype) for part in outcome[:4]] == [
            ((rows, 84, 84, 3), np.uint8)
            if brain.camera
            else ((rows, brain.observation_size * brain.stack), np.float32),
            ((rows,), np.float32),
            ((rows,), bool),
            ((rows,), bool),
        ]
        assert type(outcome.global_done) is bool
        assert np.isfinite(outcome.observations).all()
        assert outcome.done[outcome.max_reached].all()
        assert outcome.done.all() or not outcome.global_done


def test_every_array_returned_is_the_callers_own(name):
    simulator, untouched = unitysim.make(name), unitysim.make(name)
    outcomes = [simulator.reset(), *play(simulator, 2)]
    arrays = [part for outcome in outcomes for part in outcome[:4]]
    state = [getattr(simulator, array) for array in simulator.state_arrays]
    assert not any(np.shares_memory(*pair) for pair in combinations(arrays + state, 2))

    simulator.reset()
    untouched.restore(simulator.snapshot())
    for ours, theirs in zip(play(simulator), play(untouched), strict=True):
        assert same([ours], [theirs])
        for part in ours[:4]:
            part.fill(1)
        assert np.array_equal(simulator.final_observations, untouched.final_observations)


def test_step_leaves_the_actions_alone(name):
    simulator = started(name)
    actions = 5 * random_actions(simulator, np.random.default_rng(0))
    given = actions.copy()
    simulator.step(given)
    assert np.array_equal(given, actions)


def test_wrongly_shaped_actions_are_refused_and_change_nothing(name):
    simulator = started(name)
    rows, columns = random_actions(simulator, np.random.default_rng(0)).shape
    for shape in [(rows - 1, columns), (rows + 1, columns), (rows, columns - 1), (rows * columns,)]:
        with pytest.raises(ValueError, match=rf"actions of shape \({rows}, {columns}\)"):
            simulator.step(np.zeros(shape, np.float32))
    assert same(play(simulator), play(started(name)))


def test_the_seed_decides_the_run(name):
    run = list(play(started(name, seed=3)))
    assert same(run, play(started(name, seed=3)))
    assert same(run[:1], play(started(name, seed=4), 1)) == (name == "Crawler")  # it draws nothing


@pytest.mark.parametrize("task", ["Tennis", "Banana", "Soccer"])
def test_no_two_copies_start_alike_even_across_neighbouring_seeds(task):
    starts = [unitysim.make(f"{task}20", seed).reset().observations for seed in range(20)]
    assert len(np.unique(np.reshape(starts, (400, -1)), axis=0)) == 400


@pytest.mark.parametrize("steps", [None, 0, 137], ids=["new", "reset", "under way"])
def test_a_snapshot_continues_exactly_in_another_simulator(name, steps):
    original, other = unitysim.make(name, seed=1), started(name, seed=2)
    if steps is not None:
        original.reset()
        list(play(original, steps))
    list(play(other, 11))
    snapshot = original.snapshot()
    assert all(array.dtype.kind in "biuf" for array in snapshot.values())

    def carry_on(simulator):
        opening = [simulator.reset()] if steps is None else []
        return [*opening, *play(simulator), simulator.reset()]

    expected = carry_on(original)
    for simulator in (other, unitysim.make(name, seed=3)):
        simulator.restore(snapshot)
        assert same(expected, carry_on(simulator))


@pytest.mark.parametrize("name", sorted({*unitysim.NAMES, "Tennis3", "Banana3"} - {"VisualBanana"}))
def test_final_observations_close_the_old_episode(name):
    simulator = unitysim.make(name)
    velocity = VELOCITY[simulator.brain.name]
    assert not simulator.reset().observations[:, velocity].any()
    moving = []
    for outcome in play(simulator, 3 * PAST_AN_END[simulator.brain.name]):
        final = simulator.final_observations
        assert (final.shape, final.dtype) == (outcome.observations.shape, np.float32)
        assert not outcome.observations[outcome.done, velocity].any()
        moving.extend(final[outcome.done, velocity].any(axis=1))
    assert len(moving) >= 3 * simulator.agents
    assert np.mean(moving) > 0.5


@pytest.mark.parametrize("layout", ["read-only", "strided", "float64"])
def test_actions_in_any_layout_reach_the_compiled_step_in_one(layout):
    simulator = started("Reacher20")
    actions = random_actions(simulator, np.random.default_rng(0))
    given = {
        "read-only": np.broadcast_to(actions, actions.shape),
        "strided": np.asfortranarray(actions),
        "float64": actions.astype(float),
    }[layout]
    checked = simulator.checked(given)
    assert checked.flags.carray and checked.dtype == np.float32
    assert np.array_equal(checked, actions)
