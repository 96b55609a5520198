"""Banana's rules and quirks, on numbers worked by hand."""

import numpy as np
import pytest
from pytest import approx

from unityagents import UnityEnvironment
from unitysim.banana import (
    AGENT,
    BACKWARD,
    FORWARD,
    TURN_LEFT,
    TURN_RIGHT,
    VX,
    VY,
    VZ,
    YAW,
    Banana,
    X,
    Y,
    Z,
    face,
    layout,
    observe,
    tick,
)
from unitysim.random_stream import SEED_STRIDE, draw, uniform

NO_ACTION = 4
FIRST_YELLOW, FIRST_BLUE = 0, 30
REST_Y, HALF_WIDTH, HALF_LENGTH = 0.5 + 0.543922, 0.542991, 1.450458
AHEAD = 1  # the ray with a bearing of zero
FLOOR_FRICTION = 1.2 * 0.1962 * 0.99  # the speed that the agent loses to the floor in a tick


def field(x=0, z=0, heading=0, y=1):
    """The agent at rest, and every banana heaped in the corner behind it."""
    banana = Banana()
    banana.reset()
    for body in range(AGENT):
        put(banana, body, -45, -45)
    put(banana, AGENT, x, z, heading, y)
    return banana


def put(banana, body, x, z, yaw=0, y=REST_Y):
    banana.bodies[0, body, :YAW] = x, y, z, 0, 0, 0
    face(banana.bodies[0], body, float(yaw))


def step(banana, action):
    return banana.step([[action]])


def one_tick(banana):
    return tick(banana.bodies[0], banana.streams[0], np.float32(NO_ACTION))


def rays(banana):
    observation = np.empty(37, np.float32)
    observe(banana.bodies[0], observation)
    return observation[:35].reshape(7, 5)


def test_an_episode_has_300_steps_and_then_needs_a_reset():
    env = UnityEnvironment(file_name="sim:Banana")
    brain = env.brains["BananaBrain"]
    assert (brain.vector_action_space_type, brain.vector_action_space_size) == ("discrete", 4)
    env.reset()
    infos = [env.step(FORWARD)["BananaBrain"] for _ in range(300)]
    assert [info.local_done[0] for info in infos] == [False] * 299 + [True]
    assert infos[-1].max_reached == [True]
    assert env.global_done
    env.close()


def test_the_last_step_shows_a_new_layout_but_pays_for_the_old_one():
    banana = field()
    for _ in range(299):
        step(banana, NO_ACTION)
    put(banana, FIRST_YELLOW, 0, 2.2)
    expected = Banana()
    expected.streams[:] = banana.streams
    for _ in range(2):  # the eaten banana's new place
        draw(expected.streams[0])
    outcome = step(banana, FORWARD)
    assert outcome.rewards == [1]
    assert np.array_equal(outcome.observations, expected.reset().observations)
    assert banana.final_observations[0, 36] > 4
    assert np.array_equal(banana.reset().observations, expected.reset().observations)


def test_the_layout_of_seed_0():
    banana = Banana(2)
    banana.reset()
    first, second = layout(banana.snapshot()), layout(banana.snapshot(), field=1)
    assert (first.x, first.z, first.heading) == approx((-36.404, 5.444, 328), abs=1e-3)
    assert first.banana_colour.tolist() == ["yellow"] * 30 + ["blue"] * 30
    assert first.banana_x.shape == first.banana_z.shape == first.banana_yaw.shape == (60,)
    assert second.x == banana.bodies[1, AGENT, X] != first.x


def test_the_first_step_is_taken_in_the_air():
    banana = Banana()
    banana.reset()
    assert step(banana, FORWARD).observations[0, 35:] == approx([0, 7.810494], abs=1e-5)


@pytest.mark.parametrize(("action", "sign"), [(FORWARD, 1), (BACKWARD, -1)])
def test_speeds_from_rest(action, sign):
    banana = field(heading=120)
    speeds = [sign * step(banana, action).observations[0, 36] for _ in range(25)]
    assert speeds[:4] == approx([6.8910, 9.2786, 10.2861, 10.7112], abs=1e-4)
    assert speeds[-1] == approx(11.0215, abs=1e-4)


@pytest.mark.parametrize(("action", "sign"), [(TURN_RIGHT, 1), (TURN_LEFT, -1)])
def test_a_turn_is_30_degrees_and_the_agent_skids(action, sign):
    banana = field()
    for _ in range(12):
        step(banana, FORWARD)
    assert step(banana, action).observations[0, 35:] == approx([-2.2561 * sign, 3.9077], abs=1e-4)
    assert layout(banana.snapshot()).heading == 30 * sign % 360


@pytest.mark.parametrize("action", [-1, 4, 1e9, np.nan])
def test_any_other_action_does_nothing(action):
    banana = field(heading=40)
    before = banana.bodies.copy()
    step(banana, action)
    assert np.array_equal(banana.bodies, before)


def test_a_wall_stops_the_agent_flush_and_costs_nothing():
    banana = field(z=45)
    outcomes = [step(banana, FORWARD) for _ in range(10)]
    assert banana.bodies[0, AGENT, [Z, VZ]] == approx([49, 0])
    assert outcomes[-1].observations[0, 5:10] == approx([0, 1, 0, 0, 0])
    assert not any(outcome.rewards.any() for outcome in outcomes)


def test_a_turn_at_a_wall_moves_the_agent_out_of_it():
    banana = field(x=-49)
    step(banana, TURN_RIGHT)
    assert banana.bodies[0, AGENT, X] == approx(-49.5 + 0.5 * (3**0.5 / 2 + 1 / 2))


def test_a_wall_slows_sliding_and_falling_alike():
    banana = field(x=49, y=10)
    banana.bodies[0, AGENT, VX:YAW] = 1, 0.1962 - 1.8, 2.4
    one_tick(banana)
    # After drag the approach is 0.99 and the sliding 2.97, of which 1.188 is two fifths.
    assert banana.bodies[0, AGENT, VX:YAW] == approx(np.array([0, -1.8, 2.4]) * 0.99 * 0.6)


@pytest.mark.parametrize(("body", "reward"), [(FIRST_YELLOW, 1), (29, 1), (FIRST_BLUE, -1)])
@pytest.mark.parametrize(("gap", "touched"), [(0.019, True), (0.021, False)])
def test_a_banana_is_eaten_within_the_contact_gap(body, reward, gap, touched):
    banana = field()
    put(banana, body, 0.5 + HALF_WIDTH + gap, 0.5 + HALF_LENGTH + gap)  # corner to corner
    assert step(banana, NO_ACTION).rewards == [reward * touched]


def test_a_bananas_own_axes_can_separate_it_from_the_agent():
    banana = field()
    put(banana, FIRST_YELLOW, 0.9, 0.9, yaw=135)  # 1.273 away; the two reach 0.707 and 0.543
    assert one_tick(banana) == 0
    put(banana, FIRST_YELLOW, 0.89, 0.89, yaw=135)
    assert one_tick(banana) == 1


def test_eating_slows_the_agent_and_throws_the_banana_which_then_falls_elsewhere():
    banana = field()
    put(banana, FIRST_YELLOW, 0, 0.5 + HALF_WIDTH, yaw=90)
    bodies, stream = banana.bodies[0], banana.streams[0].copy()
    bodies[AGENT, VZ] = 3 / 0.99
    assert one_tick(banana) == 1
    # Friction makes the two move as one, downwards too; then the floor takes its share of each.
    speed = 2 - FLOOR_FRICTION * 2 / 3
    assert bodies[[AGENT, FIRST_YELLOW], VZ] == approx([speed, speed])
    x, z = uniform(stream, -45.0, 45.0), uniform(stream, -45.0, 45.0)
    assert bodies[FIRST_YELLOW, [X, Y, Z, YAW]] == approx([x, REST_Y + 3, z, 90])
    put(banana, AGENT, 49, 49)
    for _ in range(20):
        step(banana, NO_ACTION)
    assert bodies[FIRST_YELLOW, [Y, VX, VY, VZ]].tolist() == [REST_Y, 0, 0, 0]


def test_a_banana_that_lands_on_the_agent_takes_the_whole_impulse():
    banana = field()
    put(banana, FIRST_BLUE, 0, 0, y=1.5 + 0.543922)
    banana.bodies[0, FIRST_BLUE, VX:YAW] = 1, -4, 0
    assert one_tick(banana) == -1
    assert banana.bodies[0, AGENT, VX:YAW] == approx([0, 0, 0])
    assert banana.bodies[0, FIRST_BLUE, VX:YAW] == approx([0, -0.1962 * 0.99, 0])


def test_an_agent_that_lands_on_a_banana_takes_the_whole_impulse():
    banana = field(y=REST_Y + 0.543922 + 0.5)
    put(banana, FIRST_YELLOW, 0, 0)
    banana.bodies[0, AGENT, VY] = -2
    assert one_tick(banana) == 1
    assert banana.bodies[0, [AGENT, FIRST_YELLOW], VY] == approx([0, 0])


def test_the_order_and_the_range_of_the_rays():
    seen = rays(field(x=29, z=-2))
    to_the_right = 20 / np.sin(np.radians([70, 45])) / 50
    assert seen[[0, 3]] == approx(np.array([[0, 1, 0, 0, distance] for distance in to_the_right]))
    assert seen[[1, 2, 4, 5, 6]].tolist() == [[0, 0, 0, 1, 0]] * 5


@pytest.mark.parametrize(("x", "heading"), [(49, 180), (-49, 180), (49, 0)])
def test_a_ray_runs_along_a_wall_that_the_agent_touches(x, heading):
    z = 40 if heading == 0 else -40
    assert rays(field(x, z, heading))[AHEAD] == approx([0, 1, 0, 0, 9 / 50])


@pytest.mark.parametrize(
    ("x", "z", "height_gap", "distance"),
    [
        (0, 10, 0, 9.5 - HALF_LENGTH),
        (HALF_WIDTH + 0.3, 10, 0, 9.6 - HALF_LENGTH),  # a corner, 0.3 aside and so 0.4 ahead
        (HALF_WIDTH + 0.501, 10, 0, None),
        (0, 10, 0.4, 9.7 - HALF_LENGTH),  # the sphere is narrower at the banana's height
        (0, 10, 0.501, None),
        (0, HALF_LENGTH + 0.499, 0, None),  # overlapping the sphere at its start
        (0, -2, 0, None),
    ],
)
def test_a_ray_is_a_moving_sphere(x, z, height_gap, distance):
    banana = field()
    put(banana, FIRST_BLUE, x, z, y=1 + 0.543922 + height_gap)
    expected = [0, 1, 0, 0, 49 / 50] if distance is None else [0, 0, 1, 0, distance / 50]
    assert rays(banana)[AHEAD] == approx(expected)


def test_a_ray_sees_the_nearer_of_two_bananas():
    banana = field()
    put(banana, FIRST_YELLOW, 0, 20)
    put(banana, FIRST_BLUE, 0, 30)
    assert rays(banana)[AHEAD] == approx([1, 0, 0, 0, (19.5 - HALF_LENGTH) / 50])


def test_rays_agree_with_moving_a_sphere_in_small_steps():
    generator, banana, travelled = np.random.default_rng(0), field(), np.arange(0, 8, 0.001)
    hits = 0
    for _ in range(1000):
        x, z, yaw = generator.uniform((-2.2, -2.2, 0), (2.2, 4, 360))
        put(banana, FIRST_YELLOW, x, z, yaw)
        sin, cos = np.sin(np.radians(yaw)), np.cos(np.radians(yaw))
        aside, along = -x * cos - (travelled - z) * sin, -x * sin + (travelled - z) * cos
        beyond = np.maximum([abs(aside) - HALF_WIDTH, abs(along) - HALF_LENGTH], 0)
        touching = np.hypot(*beyond) <= 0.5
        hit = touching.any() and not touching[0]
        yellow, *_, distance = rays(banana)[AHEAD]
        assert yellow == hit
        assert distance * 50 == approx(travelled[touching.argmax()] if hit else 49, abs=0.0011)
        hits += hit
    assert hits > 200


def test_each_of_many_fields_plays_as_one_does():
    many, singles = Banana(3, seed=7), [Banana(seed=7 + k * SEED_STRIDE) for k in range(3)]
    generator, eaten = np.random.default_rng(0), 0
    for _ in range(2):
        first = np.concatenate([single.reset().observations for single in singles])
        assert np.array_equal(many.reset().observations, first)
        for actions in generator.choice(4, (300, 3, 1), p=[0.7, 0, 0.1, 0.2]):
            outcome = many.step(actions)
            eaten += np.count_nonzero(outcome.rewards)
            for row, single in enumerate(singles):
                expected = single.step(actions[[row]])
                assert all(
                    map(
                        np.array_equal,
                        [part[[row]] for part in outcome[:4]],
                        expected[:4],
                        strict=True,
                    )
                )
                assert outcome.global_done == expected.global_done
    assert eaten > 5
