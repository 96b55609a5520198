"""Tennis's rules and quirks, on numbers worked by hand."""

import numpy as np
import pytest
from pytest import approx

from unityagents import UnityEnvironment
from unitysim.random_stream import SEED_STRIDE, draw, seeded, uniform
from unitysim.tennis import (
    BALL,
    IN_GATE,
    LAST_HITTER,
    LEFT,
    NOBODY,
    RIGHT,
    TICKS,
    VX,
    VY,
    Tennis,
    X,
    Y,
    ball_against_box,
    tick,
)

IDLE = np.zeros((2, 2), np.float32)
FACE = np.array([0.573576, 0.819152])  # the left racket's normal, 55° above the horizontal
FALL = 0.1962  # gravity's speed change in a tick
ALOFT = (3, 100, 0, 0)  # a ball that stays out of the way for ten seconds


def court(ball=ALOFT, last_hitter=NOBODY):
    tennis = Tennis()
    tennis.reset()
    tennis.bodies[0, BALL] = ball
    tennis.referees[0, LAST_HITTER] = last_hitter
    return tennis


def play(tennis, steps, actions=IDLE):
    for _ in range(steps):
        outcome = tennis.step(actions)
    return outcome


def one_tick(tennis, actions=IDLE):
    rewards = np.zeros(2, np.float32)
    tick(tennis.bodies[0], tennis.referees[0], tennis.streams[0], np.float32(actions), rewards)
    return tennis.bodies[0]


def ball_on_left_racket(approach, gap=0.0):
    """The racket is in mid-air at (-5, 2); its face is 0.05 out, and the ball's radius 0.5."""
    tennis = court(ball=(*((-5, 2) + (0.55 + gap) * FACE), *(-approach * FACE)))
    tennis.bodies[0, LEFT] = -5, 2, 0, 0
    return tennis


def draws_between(before, after):
    stream = before.copy()
    for count in range(20):
        if np.array_equal(stream, after):
            return count
        draw(stream)
    return None


def test_the_brain_and_the_first_observation():
    env = UnityEnvironment(file_name="sim:Tennis")
    observations = env.reset()["TennisBrain"].vector_observations
    env.close()
    assert env.brains["TennisBrain"].vector_action_space_size == 2
    assert not observations[:, :16].any()
    assert observations[0, 16:] == approx([-6.6527863, -1.5, 0, 0, 6.8317208, 6, 0, 0])
    assert observations[1, 16:] == approx([-6.4669857, -1.5, 0, 0, -6.8317208, 6, 0, 0])


def test_frames_are_mirrored_stacked_oldest_first_and_hide_the_balls_velocity():
    tennis = court(ball=(3, 50, 4, 0))
    first = play(tennis, 1, [[0.5, 0], [-0.1, 0]]).observations
    second = play(tennis, 1).observations
    assert first[:, [18, 19, 22, 23]] == approx(
        np.array([[15, -5 * FALL] * 2, [-3, -5 * FALL] * 2])
    )
    assert first[:, 20] == approx([-3.4, 3.4])
    assert np.array_equal(second[:, :16], first[:, 8:])


def test_actions_are_clipped():
    assert play(court(), 1, [[7, 0], [-np.inf, 0]]).observations[:, 18].tolist() == [30, -30]


def test_a_racket_comes_to_rest_in_its_corner():
    observations = play(court(), 10, [[-1, 0], [-1, 0]]).observations
    assert observations[:, 16:20] == approx(np.array([[-10.8998, -1.8522, 0, 0]] * 2), abs=1e-4)


def test_a_racket_is_put_back_from_the_net_before_it_moves():
    observations = play(court(), 5, [[1, 0], [1, 0]]).observations
    assert observations[:, [16, 18]] == approx(np.array([[-0.4, 30]] * 2))


def test_a_jump_is_renewed_until_the_racket_passes_its_starting_height():
    tennis = court()
    play(tennis, 10)
    right, left = play(tennis, 1, [[0, 0.51], [0, 0.5]]).observations
    speeds = [7 - FALL] * 3 + [7 - 2 * FALL, 7 - 3 * FALL]
    assert right[[17, 19]] == approx([-1.8522 + 0.02 * sum(speeds), speeds[-1]], abs=1e-4)
    assert left[[17, 19]] == approx([-1.8522, 0], abs=1e-4)


def test_the_balls_speed_is_limited_by_component_and_before_gravity():
    assert one_tick(court(ball=(3, 50, 20, -20)))[BALL, VX:] == approx([9, -9 - FALL])


def test_a_bounce_keeps_the_speed_of_approach_and_the_racket_recoils():
    tennis = ball_on_left_racket(approach=5)
    bodies = one_tick(tennis)
    impulse = 10 / (1 / 0.75 + 1 / 4)
    assert bodies[BALL, VX:] == approx((impulse / 0.75 - 5) * FACE - (0, FALL), abs=1e-4)
    assert bodies[LEFT, VX:] == approx(-impulse / 4 * FACE - (0, FALL), abs=1e-4)
    assert tennis.referees[0, LAST_HITTER] == LEFT


def test_a_struck_ball_travels_one_tick_at_full_speed():
    tennis = ball_on_left_racket(approach=0)
    start = tennis.bodies[0, BALL, X]
    speed = 2 * 30 * FACE[0] * 4 / 4.75 * FACE[0]
    assert speed > 16
    assert one_tick(tennis, [[0, 0], [1, 0]])[BALL, X] - start == approx(speed * 0.02, abs=1e-4)
    assert one_tick(tennis)[BALL, VX] == 9


@pytest.mark.parametrize(
    ("approach", "gap", "gap_after", "parting"),
    [
        (1.9, 0, 0, 0),  # too slow to bounce
        (2.1, 0, 0.042, 2.1),
        (0, -0.1, -0.02, 0),  # pushed four fifths of the way out, and no speed is kept
        (1.9, 0.01, 0.002, -0.4),  # slowed, so that it closes four fifths of the gap
        (5, 0.021, -0.079, -5),  # not yet a contact, and there is no swept test
    ],
)
def test_contact_targets(approach, gap, gap_after, parting):
    bodies = one_tick(ball_on_left_racket(approach, gap))
    apart = bodies[BALL] - bodies[LEFT]
    assert apart[:VX] @ FACE - 0.55 == approx(gap_after, abs=1e-4)
    assert apart[VX:] @ FACE == approx(parting, abs=1e-4)


@pytest.mark.parametrize(
    ("centre", "contact"),
    [
        ((0.0, 3.0), (1.5, 0, 1)),
        ((-5.0, 5.0), (4.5, -0.6, 0.8)),
        ((-1.75, 0.5), (-0.75, -1, 0)),
        ((1.0, -0.75), (-0.75, 0, -1)),
    ],
)
def test_the_ball_against_a_face_a_corner_and_from_inside(centre, contact):
    assert ball_against_box(*centre, 2.0, 1.0) == approx(contact)


@pytest.mark.parametrize("direction", [-1, 1])
@pytest.mark.parametrize(("last_hitter", "paid"), [(LEFT, LEFT), (RIGHT, RIGHT), (NOBODY, RIGHT)])
def test_a_crossing_pays_the_last_hitter_and_then_counts_as_the_lefts(last_hitter, paid, direction):
    tennis = court(ball=(0, 4, 9 * direction, 0), last_hitter=last_hitter)
    outcome = play(tennis, 1)
    assert (outcome.rewards[paid], outcome.rewards[1 - paid]) == (approx(0.1), 0)
    assert tennis.referees[0, LAST_HITTER] == LEFT
    assert not outcome.done.any()


def test_a_ball_over_the_top_of_the_gate_earns_nothing():
    assert not play(court(ball=(0, 9.6, 9, 0)), 1).rewards.any()


@pytest.mark.parametrize(
    ("ball", "last_hitter", "loser"),
    [
        ((-3, -2.75, 0, 0), RIGHT, LEFT),  # a floor is its owner's loss
        ((3, -2.75, 0, 0), LEFT, RIGHT),
        ((11.77, 5, 0, 0), LEFT, LEFT),  # a wall or the net is the last hitter's
        ((-11.77, 5, 0, 0), RIGHT, RIGHT),
        ((-11.77, 5, 0, 0), NOBODY, RIGHT),
        ((0.55, -2, 0, 0), LEFT, LEFT),
    ],
)
def test_who_loses_a_point(ball, last_hitter, loser):
    outcome = play(court(ball, last_hitter), 1)
    assert (outcome.rewards[loser], outcome.rewards[1 - loser]) == (approx(-0.01), 0)
    assert outcome.done.all()
    assert not outcome.max_reached.any()


@pytest.mark.parametrize(("ball_x", "rewards"), [(3, [-0.01, 0]), (-3, [0, 0.09])])
def test_a_lost_point_wipes_the_winners_reward_of_that_step(ball_x, rewards):
    tennis = court(ball=(ball_x, -2.75, 0, 0), last_hitter=LEFT)
    tennis.referees[0, IN_GATE] = True  # so the left racket earns 0.1 just before the ball lands
    assert play(tennis, 1).rewards == approx(rewards)


def test_a_serve_that_takes_the_ball_off_the_gate_counts_as_a_crossing():
    outcome = play(court(ball=(0, -0.51, 0, 0), last_hitter=LEFT), 1)
    assert outcome.rewards == approx([0.1, -0.01])


def test_the_observation_with_done_starts_the_next_episode():
    tennis = court(ball=(3, -2.75, 0, 0))
    old_x = tennis.bodies[0, LEFT, X]
    stream = tennis.streams[0].copy()
    distance, even = uniform(stream, 6.0, 8.0), draw(stream) % 2 == 0
    right, left = uniform(stream, 6.0, 8.0), uniform(stream, 6.0, 8.0)
    observations = play(tennis, 1).observations
    assert not observations[:, :16].any()
    assert observations[:, 16].tolist() == [-right, -left]
    # The point ended in the first tick, so the new ball has fallen for four.
    assert observations[LEFT, 20:22] == approx([-distance if even else distance, 6 - 0.2 * FALL])
    assert tennis.final_observations[LEFT, [8, 16]] == approx([old_x, old_x])


def test_a_time_out_comes_at_step_1001_and_leaves_the_ball_in_flight():
    tennis = court(ball=(3, 2000, 0, 0))
    assert not any(tennis.step(IDLE).done.any() for _ in range(1000))
    height = tennis.bodies[0, BALL, Y]
    outcome = tennis.step(IDLE)
    assert outcome.done.all() and outcome.max_reached.all() and not outcome.global_done
    assert not outcome.rewards.any()
    assert outcome.observations[LEFT, 20:22] == approx([3, height - 0.1 * (9 + FALL)])
    assert tennis.final_observations[LEFT, [17, 21]] == approx(
        [-1.8522, outcome.observations[LEFT, 21]], abs=1e-4
    )


@pytest.mark.parametrize(
    ("ball", "ticks", "draws"),
    [(ALOFT, 0, 2), ((3, -2.75, 0, 0), 0, 6), (ALOFT, 5000, 4)],
    ids=["places once", "serves and places twice", "times out and places twice"],
)
def test_a_later_reset_plays_one_tick(ball, ticks, draws):
    tennis = court(ball)
    tennis.referees[0, TICKS] = ticks
    before = tennis.streams[0].copy()
    outcome = tennis.reset()
    assert draws_between(before, tennis.streams[0]) == draws
    assert tennis.bodies[0, BALL, VY] == approx(-FALL if ball is ALOFT else 0)
    assert not outcome.rewards.any() and not outcome.done.any()


def test_5000_steps_without_a_reset_end_everything_on_a_single_court():
    tennis = court()
    play(tennis, 10)
    tennis.reset()
    assert not any(tennis.step(IDLE).global_done for _ in range(4999))
    outcome = tennis.step(IDLE)
    assert outcome.global_done and outcome.done.all() and outcome.max_reached.all()
    tennis.reset()
    assert not tennis.step(IDLE).global_done


def test_each_of_many_courts_plays_as_one_does_under_the_courses_loop():
    many, singles = Tennis(3, seed=7), [Tennis(seed=7 + k * SEED_STRIDE) for k in range(3)]
    first = np.concatenate([single.reset().observations for single in singles])
    assert np.array_equal(many.reset().observations, first)
    many.bodies[1, BALL, Y] = singles[1].bodies[0, BALL, Y] = 1000  # to reach a time-out
    generator, episodes, time_outs = np.random.default_rng(0), 0, 0
    for _ in range(1200):
        actions = generator.standard_normal((6, 2))
        outcome = many.step(actions)
        for rows, single in zip(np.arange(6).reshape(3, 2), singles, strict=True):
            expected = single.step(actions[rows])
            if expected.done.any():
                assert np.array_equal(many.final_observations[rows], single.final_observations)
                expected = expected._replace(observations=single.reset().observations)
                episodes, time_outs = episodes + 1, time_outs + expected.max_reached[0]
            assert all(
                map(np.array_equal, [part[rows] for part in outcome[:4]], expected[:4], strict=True)
            )
    assert episodes > 100
    assert time_outs == 1


def test_many_courts_are_never_done_together():
    tennis = Tennis(2)
    tennis.reset()
    outcomes = [tennis.step(np.zeros((4, 2))) for _ in range(5001)]
    assert not any(outcome.global_done or outcome.max_reached.any() for outcome in outcomes)


def test_the_first_court_has_the_real_builds_stream():
    assert np.array_equal(Tennis(16, seed=5).streams[0], seeded(5))
