"""What a player sees: fourteen level rays, each the path of a small sphere."""

import math

import numpy as np

from unitysim.algebra import Vector, add, dot, inline, scale, subtract
from unitysim.compiling import helper
from unitysim.soccer import pitch
from unitysim.soccer.physics import BALL, radius_of, read
from unitysim.soccer.pitch import CENTRES, KINDS, REACHES

BEARINGS = (90.0, 45.0, 0.0, -45.0, -90.0, -20.0, 20.0)  # degrees to the right
HEIGHTS = (0.0, 1.0)  # above the player's centre
RADIUS, RANGE, PRECISION = 0.5, 20.0, 1e-6
# A ray's entries. All players carry one team's tag, so the entry tells only who is looking.
THE_BALL, OWN_GOAL, OTHER_GOAL, WALL, PLAYER_FOR_BLUE, PLAYER_FOR_RED, NOTHING, DISTANCE = range(8)
ENTRIES, UNNAMED = 8, -1
FRAME = len(HEIGHTS) * len(BEARINGS) * ENTRIES


@helper
def look(bodies: np.ndarray, player: int, frame: np.ndarray) -> None:
    frame[:] = 0
    for ray, bearing in enumerate(BEARINGS):
        angle = math.radians(bodies[player]["heading"] + bearing)
        direction = math.sin(angle), 0.0, math.cos(angle)
        for level, height in enumerate(HEIGHTS):
            start = add(read(bodies[player]["position"]), (0.0, height, 0.0))
            seen, distance = cast(bodies, start, direction, player % 2 == 0)
            first = (level * len(BEARINGS) + ray) * ENTRIES
            if seen != UNNAMED:  # a fence stops the ray, and leaves eight zeros
                frame[first + seen] = 1
                frame[first + DISTANCE] = 0 if seen == NOTHING else distance / RANGE


@helper
def cast(bodies: np.ndarray, start: Vector, direction: Vector, is_red: bool) -> tuple[int, float]:
    """Whatever the sphere overlaps at its start is ignored, the player's own body too."""
    seen, nearest = NOTHING, RANGE
    for body in range(BALL + 1):
        way, reach = subtract(read(bodies[body]["position"]), start), radius_of(body) + RADIUS
        ahead, outside = dot(way, direction), dot(way, way) - reach * reach
        if outside > 0 and ahead > 0 and ahead * ahead > outside:
            distance = ahead - math.sqrt(ahead * ahead - outside)
            if distance < nearest:
                player = PLAYER_FOR_RED if is_red else PLAYER_FOR_BLUE
                seen, nearest = THE_BALL if body == BALL else player, distance
    for box in range(len(KINDS)):
        if passes_near(box, start, direction, nearest):
            distance = distance_to(box, start, direction, nearest)
            if distance < nearest:
                seen, nearest = entry_for(KINDS[box], is_red), distance
    return seen, nearest


@inline
def passes_near(box: int, start: Vector, direction: Vector, length: float) -> bool:
    """A quick test: no axis separates the ray from the upright box around this one."""
    x, y, z = subtract(add(start, scale(length / 2, direction)), pitch.vector(CENTRES, box))
    wide, high, deep = add(pitch.vector(REACHES, box), (RADIUS, RADIUS, RADIUS))
    east, north = abs(direction[0]), abs(direction[2])
    within = (abs(x) < wide + east * length / 2) & (abs(z) < deep + north * length / 2)
    aside = abs(x * direction[2] - z * direction[0])
    return within & (abs(y) < high) & (aside < wide * north + deep * east)


@helper
def distance_to(box: int, start: Vector, direction: Vector, most: float) -> float:
    """By Newton's method, which cannot overshoot: the gap is convex along a ray."""
    travelled = 0.0
    while travelled < most:
        distance, away = pitch.distance_from(box, add(start, scale(travelled, direction)))
        gap, closing = distance - RADIUS, -dot(away, direction)
        if gap < PRECISION:
            return travelled if travelled else math.inf
        if closing <= 0:
            break
        travelled += gap / closing
    return math.inf


@inline
def entry_for(kind: int, is_red: bool) -> int:
    if kind in (pitch.RED_GOAL, pitch.BLUE_GOAL):
        return OWN_GOAL if (kind == pitch.RED_GOAL) == is_red else OTHER_GOAL
    return WALL if kind in (pitch.WALL, pitch.RAMP) else UNNAMED
