"""One tick of physics, as Unity's PhysX computes it.

Twelve sweeps leave the joints far from rigid, and gaits that were learnt in Unity rely on that. So
the number of sweeps, and their order, are part of the task.
"""

from unitysim.algebra import ZERO
from unitysim.compiling import helper
from unitysim.crawler.bodies import BODIES, TORSO, accelerate, move
from unitysim.crawler.contacts import build_contacts, solve_contacts
from unitysim.crawler.joints import build_joint, close_gap, solve_joint
from unitysim.crawler.state import ROWS_PER_BODY, Crawlers, Solver
from unitysim.lanes import Flag, anywhere

SWEEPS, FRICTION_SWEEPS = 12, 3  # before the bodies move, only the last few have friction
UPPERS, LOWERS = (1, 3, 5, 7), (2, 4, 6, 8)
FIRST_JOINTS, NOT_FEET = (UPPERS[0], *LOWERS), (TORSO, *UPPERS)


@helper
def tick(crawlers: Crawlers, solver: Solver) -> Flag:
    """Returns where a crawler has fallen: its torso or an upper leg has come down."""
    fallen = solver.impulses[0] < ZERO  # nowhere: the torso has no joint
    for row in range(BODIES * ROWS_PER_BODY):
        solver.impulses[row] = ZERO
    for body in range(BODIES):
        crawlers.motions[body] = accelerate(crawlers.motions[body])
        landed = build_contacts(crawlers, solver, body)
        if body in NOT_FEET:
            fallen = fallen | landed
        if body != TORSO:
            build_joint(crawlers, solver, body)

    for number in range(2 * SWEEPS):
        if number == SWEEPS:
            for body in range(BODIES):
                crawlers.bodies[body] = move(crawlers.bodies[body], crawlers.motions[body])
        sweep(crawlers, solver, number >= SWEEPS - FRICTION_SWEEPS, number >= SWEEPS)
    for child in UPPERS + LOWERS:
        close_gap(crawlers, solver, child)
    return fallen


@helper
def sweep(crawlers: Crawlers, solver: Solver, with_friction: bool, have_moved: bool) -> None:
    """The first hip, the knees, the feet, the other hips, and whatever else touches the ground."""
    waits = crawlers.first_hip_waits[0]
    everywhere = waits | ~waits
    for child in FIRST_JOINTS:
        solve_joint(
            crawlers, solver, child, ~waits if child == UPPERS[0] else everywhere, have_moved
        )
    for body in LOWERS:
        solve_contacts(crawlers, solver, body, with_friction, have_moved)
    for child in UPPERS:
        now = waits if child == UPPERS[0] else everywhere
        if anywhere(now):
            solve_joint(crawlers, solver, child, now, have_moved)
    for body in NOT_FEET:
        solve_contacts(crawlers, solver, body, with_friction, have_moved)
