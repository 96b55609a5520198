"""What a block of sixteen crawlers remembers, and what the solver works on during one tick.

Each lane numbers its legs in the order in which its hips are solved.
"""

from typing import Annotated, NamedTuple

from unitysim.algebra import Quaternion, Real, Vector
from unitysim.crawler.bodies import BODIES, Body, Motion
from unitysim.crawler.rows import Row
from unitysim.lanes import Flag

# Joint j holds body j to its parent, so tables of joints leave the torso's place unused.
JOINT_ROWS, CONTACTS, CONTACT_ROWS = 9, 2, 6
ROWS_PER_BODY = JOINT_ROWS + CONTACT_ROWS


class Control(NamedTuple):
    """One joint's part of an action."""

    twist: Real
    swing: Real
    strength: Real


class Anchor(NamedTuple):
    """A contact point, remembered twice. Friction pulls the two copies back together."""

    holds: Flag
    in_body: Vector
    on_ground: Vector


class Foothold(NamedTuple):
    touching: Flag
    up: Vector  # in the body's axes, when its first anchor was made
    first: Anchor
    second: Anchor


class Episode(NamedTuple):
    steps: Real
    to_target: Vector
    reward: Real  # of the last step, as are the next two
    done: Flag
    timed_out: Flag


class Crawlers(NamedTuple):
    bodies: Annotated[list[Body], BODIES]
    motions: Annotated[list[Motion], BODIES]
    footholds: Annotated[list[Foothold], BODIES]
    slipped: Annotated[list[Flag], BODIES]  # friction has reached its bound in this tick
    controls: Annotated[list[Control], BODIES]  # from 0 to 1
    episode: Annotated[list[Episode], 1]
    start: Annotated[list[Body], BODIES]
    first_hip_waits: Annotated[list[Flag], 1]  # to be solved with the other three


class Actions(NamedTuple):
    joints: Annotated[list[Control], BODIES]  # from -1 to 1


class Joint(NamedTuple):
    """What stays the same for a whole step."""

    socket: Vector  # in the parent's axes, as is the frame
    frame: Quaternion
    target: Quaternion
    force: Real


class Solver(NamedTuple):
    joints: Annotated[list[Joint], BODIES]
    rows: Annotated[list[Row], BODIES * ROWS_PER_BODY]
    impulses: Annotated[list[Real], BODIES * ROWS_PER_BODY]
