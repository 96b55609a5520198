"""A crawler's nine rigid bodies: the torso, then each leg's upper and lower part. Y is up."""

import math
from typing import NamedTuple

import numpy as np

from unitysim.algebra import (
    ONE,
    UNIT_Y,
    ZERO,
    Quaternion,
    Real,
    Vector,
    add,
    capped,
    inline,
    rotate,
    scale,
    turn,
)

TICK = Real(0.01333)  # seconds
GRAVITY = (ZERO, Real(-9.81), ZERO)
ANGULAR_DRAG, MAX_SPIN = Real(0.05), Real(100)
TORSO, BODIES, LEGS = 0, 9, 4


class Body(NamedTuple):
    position: Vector  # of the centre of mass
    rotation: Quaternion


class Motion(NamedTuple):
    velocity: Vector
    spin: Vector  # angular velocity, in the world's axes


class Shape(NamedTuple):
    """A capsule along its own Y axis."""

    inverse_mass: Real
    inertia: tuple[Real, Real]  # across, and along
    radius: Real
    half_length: Real  # of the segment at its core
    joint: Real  # how far back along Y it hangs from its parent
    origin: Real  # how far back along Y lies the point that Unity reports


BALL = Shape(ONE, (Real(0.03969), Real(0.03969)), Real(0.315), ZERO, ZERO, ZERO)
UPPER = Shape(
    Real(1 / 3), (Real(0.14777643), Real(0.03186453)), Real(0.15), Real(0.258), Real(0.48), ZERO
)
LOWER = Shape(
    ONE, (Real(0.13193422), Real(0.01088295)), Real(0.15), Real(0.513), Real(0.8736), Real(0.0936)
)


def start_pose() -> tuple[np.ndarray, np.ndarray]:
    """Positions (9, 3) and rotations (9, 4): facing +x, in the air, with the legs straight out."""
    half, a, b = math.sqrt(0.5), 0.65328148, 0.27059805
    legs = {
        (-1, -1): (-a, b, b, a),
        (-1, 1): (-b, a, a, b),
        (1, 1): (b, a, a, -b),
        (1, -1): (-a, -b, -b, a),
    }
    positions, rotations = [(0.0, 2.25, 0.0)], [(0.0, half, 0.0, half)]
    for (x, z), rotation in legs.items():
        for reach in (0.9, 2.0736):
            positions.append((reach * half * x, 2.1, reach * half * z))
            rotations.append(rotation)
    return np.array(positions, Real), np.array(rotations, Real)


@inline
def is_upper(index: int) -> bool:
    return index % 2 == 1


@inline
def shape_of(index: int) -> Shape:
    return BALL if index == TORSO else UPPER if is_upper(index) else LOWER


@inline
def long_axis(body: Body) -> Vector:
    return rotate(body.rotation, UNIT_Y)


@inline
def along(body: Body, distance: Real) -> Vector:
    return add(body.position, scale(distance, long_axis(body)))


@inline
def accelerate(motion: Motion) -> Motion:
    """Gravity, drag and the cap on spin, as if there were no joints."""
    spin = capped(scale(ONE - ANGULAR_DRAG * TICK, motion.spin), MAX_SPIN)
    return Motion(add(motion.velocity, scale(TICK, GRAVITY)), spin)


@inline
def move(body: Body, motion: Motion) -> Body:
    position = add(body.position, scale(TICK, motion.velocity))
    return Body(position, turn(body.rotation, scale(TICK, motion.spin)))
