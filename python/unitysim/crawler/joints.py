"""Hips and knees. A joint twists about its frame's X axis, and a hip also swings about Y."""

import math
from typing import NamedTuple

import numpy as np

from unitysim.algebra import (
    HALF,
    ONE,
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Quaternion,
    Real,
    Vector,
    add,
    axes,
    capped,
    conjugate,
    cross,
    dot,
    dot4,
    inline,
    product,
    rotate,
    scale,
    scale4,
    subtract,
    turn,
)
from unitysim.compiling import helper
from unitysim.crawler import rows
from unitysim.crawler.bodies import TORSO, Body, Motion, along, is_upper, shape_of
from unitysim.crawler.rows import LEAST_RESPONSE, Mass, Row, about, clamp
from unitysim.crawler.state import JOINT_ROWS, ROWS_PER_BODY, Control, Crawlers, Joint, Solver
from unitysim.lanes import Flag, where

UNTURNED = (ZERO, ZERO, ZERO, ONE)
CHILD_FRAME = (Real(-math.sqrt(0.5)), ZERO, ZERO, Real(math.sqrt(0.5)))
FULL_FORCE = Real(10_000)
STRONGEST = Real(1e6)  # a strength is not clipped, but its force must stay finite
WIDEST_GAP = Real(0.1)
NEAR_LIMIT = Real(math.tan(0.1 / 4))


class Range(NamedTuple):
    low: Real  # radians
    high: Real
    low_tangent: Real  # of a quarter of the angle
    high_tangent: Real


def _range(*degrees: float) -> Range:
    return Range(*map(Real, np.radians(degrees)), *map(Real, np.tan(np.radians(degrees) / 4)))


HIP_TWIST, HIP_SWING = _range(-60, 0), _range(-20, 20)
KNEE_TWIST, KNEE_SWING = _range(0, 150), _range(0, 0)


@inline
def parent_of(child: int) -> int:
    return TORSO if is_upper(child) else child - 1


@inline
def first_point_row(child: int) -> int:
    """A joint's rows are three drives, one or two locked axes, three points, and its limits."""
    return child * ROWS_PER_BODY + (4 if is_upper(child) else 5)


@inline
def control_of(action: Control, child: int) -> Control:
    twist = clamp(HALF * (action.twist + ONE), ZERO, ONE)
    swing = where(is_upper(child), clamp(HALF * (action.swing + ONE), ZERO, ONE), ZERO)
    return Control(twist, swing, HALF * (action.strength + ONE))


@helper
def aim(crawlers: Crawlers, child: int) -> Joint:
    """The joint is at rest in the start pose."""
    body, parent = crawlers.start[child], crawlers.start[parent_of(child)]
    into_parent, control = conjugate(parent.rotation), crawlers.controls[child]
    socket = subtract(along(body, -shape_of(child).joint), parent.position)
    twist, swing = (HIP_TWIST, HIP_SWING) if is_upper(child) else (KNEE_TWIST, KNEE_SWING)
    target = turn(UNTURNED, scale(twist.low + control.twist * (twist.high - twist.low), UNIT_X))
    return Joint(
        rotate(into_parent, socket),
        product(into_parent, product(body.rotation, CHILD_FRAME)),
        turn(target, scale(swing.low + control.swing * (swing.high - swing.low), UNIT_Y)),
        FULL_FORCE * clamp(control.strength, ZERO, STRONGEST),
    )


@inline
def socket_and_gap(crawlers: Crawlers, solver: Solver, child: int) -> tuple[Vector, Vector]:
    parent = crawlers.bodies[parent_of(child)]
    socket = add(parent.position, rotate(parent.rotation, solver.joints[child].socket))
    return socket, subtract(along(crawlers.bodies[child], -shape_of(child).joint), socket)


@inline
def nearest(rotation: Quaternion, other: Quaternion) -> Quaternion:
    """A quaternion and its negative are the same rotation."""
    return scale4(where(dot4(rotation, other) < ZERO, -ONE, ONE), rotation)


@inline
def error_axis(p: Quaternion, q: Quaternion, axis: int) -> Vector:
    """The spin of p, against q, that changes that component of the rotation between them."""
    unit, pv, qv = (UNIT_X, UNIT_Y, UNIT_Z)[axis], p[:3], q[:3]
    outer = add(scale(qv[axis], pv), scale(pv[axis], qv))
    skew = cross(add(scale(p[3], qv), scale(q[3], pv)), unit)
    return scale(HALF, add(add(outer, scale(p[3] * q[3] - dot(pv, qv), unit)), skew))


@inline
def limit(tangent: Real, limits: Range, axis: Vector, child: Mass, parent: Mass) -> Row:
    """One row serves both ends, for an angle is never near both."""
    above, below = tangent - limits.low_tangent, limits.high_tangent - tangent
    hold = about(scale(where(above < below, -ONE, ONE), axis), child, parent)
    gap = min(above, below)
    return rows.stop(hold, Real(4) * gap, ONE, gap < NEAR_LIMIT)


@helper
def build_joint(crawlers: Crawlers, solver: Solver, child: int) -> None:
    joint, table, is_hip = solver.joints[child], solver.rows, is_upper(child)
    body, parent = crawlers.bodies[child], crawlers.bodies[parent_of(child)]
    inner, outer = rows.mass_of(parent, parent_of(child)), rows.mass_of(body, child)
    a = product(body.rotation, CHILD_FRAME)
    b = nearest(product(parent.rotation, joint.frame), a)
    relative, a_axes, twist_axis = product(conjugate(a), b), axes(a), axes(b)[0]
    first, points = child * ROWS_PER_BODY, first_point_row(child)

    target = nearest(joint.target, relative)
    missed = product(conjugate(target), relative)
    socket, gap = socket_and_gap(crawlers, solver, child)
    for axis in range(3):
        hold = about(error_axis(product(a, target), b, axis), outer, inner)
        table[first + axis] = rows.drive(hold, -missed[axis], joint.force)
        hold = rows.at(socket, a_axes[axis], outer, inner)
        table[points + axis] = rows.lock(hold, dot(a_axes[axis], gap), ONE)

    length = np.sqrt(relative[0] * relative[0] + relative[3] * relative[3] + LEAST_RESPONSE)
    twist = relative[0] / length, ZERO, ZERO, relative[3] / length
    limits, tangent = HIP_TWIST if is_hip else KNEE_TWIST, twist[0] / (ONE + abs(twist[3]))
    table[first + JOINT_ROWS - 1] = limit(tangent, limits, twist_axis, outer, inner)
    if is_hip:
        hold = about(cross(twist_axis, a_axes[1]), outer, inner)
        table[first + 3] = rows.lock(hold, -dot(twist_axis, a_axes[1]), ONE)
        swing = product(relative, conjugate(twist))
        table[points + 3] = limit(swing[1] / (ONE + swing[3]), HIP_SWING, a_axes[1], outer, inner)
    else:
        for axis in range(1, 3):
            hold = about(error_axis(a, b, axis), outer, inner)
            table[first + 2 + axis] = rows.lock(hold, -relative[axis], ONE)


@helper
def solve_joint(
    crawlers: Crawlers, solver: Solver, child: int, now: Flag, have_moved: bool
) -> None:
    """Its rows one at a time, in the lanes whose turn it is `now`."""
    parent, first, points = parent_of(child), child * ROWS_PER_BODY, first_point_row(child)
    outer, inner = crawlers.motions[child], crawlers.motions[parent]
    for index in range(first, points):
        outer, inner = solve_turning(solver, index, outer, inner, now, have_moved)
    for index in range(points, points + 3):
        normal, on_child, on_parent, _ = solver.rows[index]
        speed = rows.speed_at(outer, normal, on_child) - rows.speed_at(inner, normal, on_parent)
        change = correct(solver, index, speed, now, have_moved)
        outer = rows.pushed(outer, child, normal, on_child, change)
        inner = rows.pushed(inner, parent, normal, on_parent, -change)
    for index in range(points + 3, first + JOINT_ROWS):
        outer, inner = solve_turning(solver, index, outer, inner, now, have_moved)
    crawlers.motions[child], crawlers.motions[parent] = outer, inner


@inline
def solve_turning(
    solver: Solver, index: int, outer: Motion, inner: Motion, now: Flag, have_moved: bool
) -> tuple[Motion, Motion]:
    _, on_child, on_parent, _ = solver.rows[index]
    speed = dot(on_child.arm, subtract(outer.spin, inner.spin))
    change = correct(solver, index, speed, now, have_moved)
    return rows.twisted(outer, on_child, change), rows.twisted(inner, on_parent, -change)


@inline
def correct(solver: Solver, index: int, speed: Real, now: Flag, have_moved: bool) -> Real:
    """Move a row's impulse on, and return by how much."""
    law, impulse = solver.rows[index].law, solver.impulses[index]
    change = now * (
        clamp(rows.wanted(law, impulse, speed, have_moved), law.low, law.high) - impulse
    )
    solver.impulses[index] = impulse + change
    return change


@helper
def close_gap(crawlers: Crawlers, solver: Solver, child: int) -> None:
    """Slide a child back that the sweeps have left too far from its socket."""
    body, (_, gap) = crawlers.bodies[child], socket_and_gap(crawlers, solver, child)
    excess = subtract(gap, capped(gap, WIDEST_GAP))
    crawlers.bodies[child] = Body(subtract(body.position, excess), body.rotation)
