"""Bodies on the ground: a contact under each end of a capsule, and friction at its anchors."""

import numpy as np

from unitysim.algebra import (
    ONE,
    ORIGIN,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Real,
    Vector,
    add,
    conjugate,
    cross,
    dot,
    inline,
    rotate,
    scale,
    subtract,
)
from unitysim.compiling import helper
from unitysim.crawler import rows
from unitysim.crawler.bodies import TORSO, Body, Motion, along, long_axis, shape_of
from unitysim.crawler.rows import GROUND, clamp
from unitysim.crawler.state import (
    CONTACTS,
    JOINT_ROWS,
    ROWS_PER_BODY,
    Anchor,
    Crawlers,
    Foothold,
    Solver,
)
from unitysim.lanes import Flag, anywhere, where

GROUND_Y, CONTACT_GAP = Real(0.5), Real(0.02)
FRICTION, FIRMNESS = Real(0.6), Real(0.8)
ANCHOR_REACH, LEAST_COSINE = Real(0.025), Real(0.999)
SLOWEST_SQUARED = Real(0.1)  # a slower body gives friction no direction
NO_ANCHOR = Anchor(ZERO, ORIGIN, ORIGIN)
IN_THE_AIR = Foothold(ZERO, ORIGIN, NO_ANCHOR, NO_ANCHOR)


@inline
def in_world(body: Body, anchor: Anchor) -> Vector:
    return add(body.position, rotate(body.rotation, anchor.in_body))


@inline
def has_lifted(body: Body, anchor: Anchor, up: Vector) -> Flag:
    rise = dot(subtract(in_world(body, anchor), anchor.on_ground), up)
    return anchor.holds & (abs(rise) > ANCHOR_REACH)


@inline
def with_contact(foothold: Foothold, body: Body, point: Vector, touches: Flag) -> Foothold:
    """A contact becomes an anchor if there is none, or only one that lies apart from it."""
    touching, up, first, second = foothold
    into_body, apart = conjugate(body.rotation), subtract(point, in_world(body, first))
    new = Anchor(touches, rotate(into_body, subtract(point, body.position)), point)
    is_second = first.holds & ~second.holds & (dot(apart, apart) > ANCHOR_REACH * ANCHOR_REACH)
    return Foothold(
        touching | touches,
        where(first.holds, up, rotate(into_body, UNIT_Y)),
        where(first.holds, first, new),
        where(is_second, new, second),
    )


@inline
def sliding_direction(motion: Motion) -> Vector:
    level = motion.velocity[0], ZERO, motion.velocity[2]
    squared = dot(level, level)
    direction = scale(ONE / np.sqrt(max(squared, SLOWEST_SQUARED)), level)
    return where(squared > SLOWEST_SQUARED, direction, UNIT_Z)


@helper
def build_contacts(crawlers: Crawlers, solver: Solver, index: int) -> Flag:
    """Returns where the body has just begun to touch the ground."""
    body, shape, before = crawlers.bodies[index], shape_of(index), crawlers.footholds[index]
    downwards = where(long_axis(body)[1] > ZERO, -shape.half_length, shape.half_length)
    touching = along(body, downwards)[1] - shape.radius - GROUND_Y < CONTACT_GAP
    if not anywhere(touching):
        crawlers.footholds[index] = IN_THE_AIR
        return touching

    up = rotate(body.rotation, before.up)
    lifted = has_lifted(body, before.first, up) | has_lifted(body, before.second, up)
    lost = ~touching | crawlers.slipped[index] | (up[1] < LEAST_COSINE) | lifted
    foothold, mass = where(lost, IN_THE_AIR, before), rows.mass_of(body, index)
    first = index * ROWS_PER_BODY + JOINT_ROWS
    for end in range(CONTACTS):
        point = subtract(along(body, -downwards if end else downwards), scale(shape.radius, UNIT_Y))
        height = point[1] - GROUND_Y
        touches = (height < CONTACT_GAP) & Real(end == 0 or index != TORSO)  # a ball has one end
        hold = rows.at(point, UNIT_Y, mass, GROUND)
        solver.rows[first + end] = rows.stop(hold, height, FIRMNESS, touches)
        foothold = with_contact(foothold, body, point, touches)

    ahead = sliding_direction(crawlers.motions[index])
    for row in range(4):
        anchor = foothold.first if row < 2 else foothold.second
        point, normal = in_world(body, anchor), cross(UNIT_Y, ahead) if row % 2 else ahead
        slip = dot(normal, subtract(point, anchor.on_ground))
        hold = rows.at(point, normal, mass, GROUND)
        solver.rows[first + CONTACTS + row] = rows.lock(hold, slip, FIRMNESS)
    crawlers.footholds[index], crawlers.slipped[index] = foothold, ZERO
    return touching & ~before.touching


@helper
def solve_contacts(
    crawlers: Crawlers, solver: Solver, index: int, with_friction: bool, have_moved: bool
) -> None:
    foothold, first = crawlers.footholds[index], index * ROWS_PER_BODY + JOINT_ROWS
    if not anywhere(foothold.touching):
        return
    motion, anchors = crawlers.motions[index], 2 if anywhere(foothold.second.holds) else 1
    for place in range(first, first + CONTACTS + 2 * anchors * with_friction):
        row, impulse = solver.rows[place], solver.impulses[place]
        speed = rows.speed_at(motion, row.normal, row.child)
        wanted = rows.wanted(row.law, impulse, speed, have_moved)
        if place < first + CONTACTS:
            new = clamp(wanted, ZERO, row.law.high)
        else:
            holds = (foothold.first if place < first + CONTACTS + 2 else foothold.second).holds
            most = holds * FRICTION * (solver.impulses[first] + solver.impulses[first + 1])
            new = clamp(wanted, -most, most)
            crawlers.slipped[index] = crawlers.slipped[index] | (holds & (abs(wanted) > most))
        motion = rows.pushed(motion, index, row.normal, row.child, new - impulse)
        solver.impulses[place] = new
    crawlers.motions[index] = motion
