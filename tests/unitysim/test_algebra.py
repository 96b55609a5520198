"""The helpers are plain Python outside Numba, so they are compared with NumPy directly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from unitysim import algebra
from unitysim.reacher import physics


def columns(matrix):
    return tuple(map(tuple, matrix.T))


def test_matrices_multiply_and_invert():
    first, second = np.random.default_rng(0).standard_normal((2, 4, 4))
    assert_allclose(algebra.multiply(columns(first), columns(second)), columns(first @ second))
    assert_allclose(algebra.invert(columns(first)), columns(np.linalg.inv(first)))


def test_sine_and_cosine_hold_for_many_turns():
    angles = np.linspace(-1000, 1000, 10_001, dtype=np.float32).astype(float)
    assert_allclose(algebra.sine_and_cosine(angles), (np.sin(angles), np.cos(angles)), atol=1e-7)


def test_a_quarter_turn_about_z_takes_x_to_y():
    rotation = algebra.turn((0, 0, 0, 1), (0, 0, np.pi / 2))
    assert_allclose(algebra.axes(rotation), [(0, 1, 0), (-1, 0, 0), (0, 0, 1)], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_folded_sweeps_equal_twelve_plain_ones(seed):
    generator = np.random.default_rng(seed)
    # Rotations, which neither grow nor fade, so that a sweep too many or too few would show.
    elbow_answer, shoulder_answer = np.linalg.qr(generator.standard_normal((2, 4, 4))).Q
    elbow_alone, shoulder_alone = generator.standard_normal((2, 4))
    shoulder = np.zeros(4)
    for _ in range(12):
        elbow = elbow_alone + elbow_answer @ shoulder
        shoulder = shoulder_alone + shoulder_answer @ elbow
    joints = physics.Joints(*[None] * 7, columns(shoulder_answer), columns(elbow_answer))
    assert_allclose(physics.twelve_sweeps(joints, elbow_alone, shoulder_alone), (elbow, shoulder))
