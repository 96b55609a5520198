"""The 129 numbers that a crawler sees."""

from typing import Annotated, NamedTuple

from unitysim.algebra import ZERO, Real, Vector, axes, conjugate, rotate, scale, subtract
from unitysim.compiling import helper
from unitysim.crawler.bodies import BODIES, TORSO, Motion, along, shape_of
from unitysim.crawler.state import Crawlers
from unitysim.lanes import Flag

TORSO_SCALE = Real(1.05)  # Unity measures in the torso's own units
TORSO_VALUES, PART_VALUES = 17, 14
OBSERVATION_SIZE = TORSO_VALUES + (BODIES - 1) * PART_VALUES


class Torso(NamedTuple):
    to_target: Vector
    height: Real
    forward: Vector
    up: Vector
    touching: Flag
    motion: Motion


class Part(NamedTuple):
    """Of a leg. The last four echo the action, and are not the joint's angles."""

    touching: Flag
    motion: Motion
    position: Vector  # in the torso's axes
    twist: Real
    swing: Real
    unused: Real
    strength: Real


class Observations(NamedTuple):
    torso: Annotated[list[Torso], 1]
    parts: Annotated[list[Part], BODIES - 1]


@helper
def observe(crawlers: Crawlers, seen: Observations) -> None:
    torso, footholds, motions = crawlers.bodies[TORSO], crawlers.footholds, crawlers.motions
    (_, up, forward), to_target = axes(torso.rotation), crawlers.episode[0].to_target
    seen.torso[0] = Torso(
        to_target, torso.position[1], forward, up, footholds[TORSO].touching, motions[TORSO]
    )
    for body in range(1, BODIES):
        offset = subtract(along(crawlers.bodies[body], -shape_of(body).origin), torso.position)
        position = scale(Real(1 / TORSO_SCALE), rotate(conjugate(torso.rotation), offset))
        twist, swing, strength = crawlers.controls[body]
        seen.parts[body - 1] = Part(
            footholds[body].touching, motions[body], position, twist, swing, ZERO, strength
        )
