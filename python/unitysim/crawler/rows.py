"""A row is one rule on the motion of two bodies, kept by an impulse. It knows no joint or floor."""

from typing import NamedTuple

import numpy as np

from unitysim.algebra import (
    ONE,
    ORIGIN,
    ZERO,
    Real,
    Vector,
    add,
    cross,
    dot,
    inline,
    inverse_inertia,
    scale,
    subtract,
)
from unitysim.crawler.bodies import TICK, Body, Motion, long_axis, shape_of
from unitysim.lanes import Flag, where

UNBOUNDED = Real(np.inf)
SPRING, DAMPER = Real(40_000), Real(3000)
LEAST_RESPONSE = Real(1e-12)  # a row whose axis has shrunk to nothing must not divide by zero


class Side(NamedTuple):
    """How a row takes hold of one body."""

    arm: Vector  # the row's speed from a unit of spin
    turning: Vector  # the spin from a unit of impulse


class Law(NamedTuple):
    """impulse <- clamp(bias + gain * speed + kept * impulse, low, high)"""

    bias: Real  # before the bodies move, when errors are corrected
    later_bias: Real  # and after
    gain: Real
    kept: Real
    low: Real
    high: Real


class Row(NamedTuple):
    normal: Vector  # the direction of the push; zero in a row that only turns
    child: Side
    parent: Side
    law: Law


class Mass(NamedTuple):
    """What rows need to know of a body."""

    position: Vector
    long_axis: Vector
    inverse: Real
    inertia: tuple[Real, Real]


GROUND = Mass(ORIGIN, ORIGIN, ZERO, (UNBOUNDED, UNBOUNDED))
Hold = tuple[
    Vector, Side, Side, Real
]  # a row without its law, and its speed from a unit of impulse


@inline
def mass_of(body: Body, index: int) -> Mass:
    shape = shape_of(index)
    return Mass(body.position, long_axis(body), shape.inverse_mass, shape.inertia)


@inline
def side(mass: Mass, arm: Vector) -> Side:
    return Side(arm, inverse_inertia(mass.inertia, mass.long_axis, arm))


@inline
def about(axis: Vector, child: Mass, parent: Mass) -> Hold:
    first, second = side(child, axis), side(parent, axis)
    return ORIGIN, first, second, dot(axis, add(first.turning, second.turning)) + LEAST_RESPONSE


@inline
def at(point: Vector, normal: Vector, child: Mass, parent: Mass) -> Hold:
    """`normal` has length 1."""
    first = side(child, cross(subtract(point, child.position), normal))
    second = side(parent, cross(subtract(point, parent.position), normal))
    turning = dot(first.arm, first.turning) + dot(second.arm, second.turning)
    return normal, first, second, child.inverse + parent.inverse + turning


@inline
def drive(hold: Hold, error: Real, force: Real) -> Row:
    """A spring and a damper, integrated implicitly."""
    stiffness = TICK * (TICK * SPRING + DAMPER)
    share = ONE / (ONE + stiffness * hold[3])
    bias, most = -share * (TICK * SPRING) * error, TICK * force
    return Row(
        hold[0], hold[1], hold[2], Law(bias, bias, -share * stiffness, ONE - share, -most, most)
    )


@inline
def lock(hold: Hold, error: Real, firmness: Real) -> Row:
    """Each sweep removes the share `firmness` of the row's speed."""
    gain = -firmness / hold[3]
    law = Law(gain * error / TICK, ZERO, gain, ONE, -UNBOUNDED, UNBOUNDED)
    return Row(hold[0], hold[1], hold[2], law)


@inline
def stop(hold: Hold, gap: Real, correction: Real, is_near: Flag) -> Row:
    """It only pushes. In a tick it lets the share `correction` of a gap close, or of an overlap."""
    gain = -ONE / hold[3]
    bias, high = gain * correction * gap / TICK, where(is_near, UNBOUNDED, ZERO)
    return Row(
        hold[0], hold[1], hold[2], Law(bias, where(gap > ZERO, bias, ZERO), gain, ONE, ZERO, high)
    )


@inline
def wanted(law: Law, impulse: Real, speed: Real, have_moved: bool) -> Real:
    """The row's next impulse, if it had no bounds."""
    return (law.later_bias if have_moved else law.bias) + law.kept * impulse + law.gain * speed


@inline
def clamp(value: Real, low: Real, high: Real) -> Real:
    return min(max(value, low), high)


@inline
def speed_at(motion: Motion, normal: Vector, held: Side) -> Real:
    return dot(normal, motion.velocity) + dot(held.arm, motion.spin)


@inline
def twisted(motion: Motion, held: Side, impulse: Real) -> Motion:
    return Motion(motion.velocity, add(motion.spin, scale(impulse, held.turning)))


@inline
def pushed(motion: Motion, index: int, normal: Vector, held: Side, impulse: Real) -> Motion:
    velocity = add(motion.velocity, scale(shape_of(index).inverse_mass * impulse, normal))
    return Motion(velocity, twisted(motion, held, impulse).spin)
