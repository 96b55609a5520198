import io

import numpy as np
import pytest
from PIL import Image

from unitysim import banana
from unitysim.banana import Banana
from unitysim.visual_banana import VisualBanana, camera


def drawn(x, z, heading, bananas=()):
    """Before JPEG. `bananas` are (index, x, z), and the others are out of sight."""
    bodies = np.zeros((61, 9))
    bodies[:, banana.Y], bodies[:, banana.COS] = -50, 1
    bodies[banana.AGENT, :3] = x, 1, z
    banana.face(bodies, banana.AGENT, heading)
    for index, *place in bananas:
        bodies[index, :3] = place[0], 1.044, place[1]
        banana.face(bodies, index, 90.0)
    picture = np.empty((84, 84), np.uint32)
    camera.draw(bodies, True, picture)
    return picture.view(np.uint8).reshape(84, 84, 4)[..., :3].astype(int)


def test_the_game_is_bananas_own():
    seeing, feeling = VisualBanana(2, seed=1), Banana(2, seed=1)
    seeing.reset(), feeling.reset()
    actions = np.random.default_rng(0).choice([0, 0, 0, 2], (300, 2, 1))
    rewards = [(seeing.step(it).rewards, feeling.step(it).rewards) for it in actions]
    assert np.array_equal(*np.swapaxes(rewards, 0, 1)) and np.any(rewards)
    np.testing.assert_array_equal(seeing.bodies, feeling.bodies)


def test_sky_wall_and_floor_lie_where_the_camera_puts_them():
    picture = drawn(29.5, 0, 90.0)  # 20 from the wall, which rises 3 above the eye and 1.5 below
    top, bottom = (round(42 + 42 * it / 20 / np.tan(np.radians(20))) for it in (-3, 1.5))
    assert (picture[:top] == (214, 185, 149)).all()
    assert (picture[top:bottom] == (79, 79, 80)).all()
    assert picture[70, 42] == pytest.approx((195, 183, 167), abs=6)


def test_a_banana_to_the_right_is_drawn_there_and_the_nearer_hides_the_further():
    empty = drawn(0, 0, 0.0)
    yellow = drawn(0, 0, 0.0, [(0, 2, 10)])
    rows, columns = np.nonzero((yellow != empty).any(2))
    assert columns.mean() == pytest.approx(41.5 + 0.2 * 42 / np.tan(np.radians(20)), abs=1)
    assert 51 < rows.mean() < 57
    assert np.median(yellow[rows, columns], axis=0) == pytest.approx((251, 174, 34), abs=10)
    both = drawn(0, 0, 0.0, [(0, 2, 10), (40, 2, 10.6)])
    assert (both[rows, columns] == yellow[rows, columns]).all() and (both != yellow).any()


def test_the_floor_is_dark_until_the_first_step_and_pictures_are_the_jpegs_that_are_sent():
    simulator = VisualBanana()
    dark, lit = simulator.reset().observations[0], simulator.step([[2]]).observations[0]
    assert np.median(dark[-10:]) < 100 < 170 < np.median(lit[-10:])
    np.testing.assert_array_equal(lit, Image.open(io.BytesIO(simulator.jpegs[0])))
