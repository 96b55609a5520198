"""One tick of one arm as Unity's PhysX computes it.

Shoulder and elbow are universal joints, of four constraints, or rows, each. Their error is e, and
J u is how fast all twelve velocities u change it. With M the masses and inertias, the impulse
(J M⁻¹ Jᵀ)⁻¹ (J u + b) brings one joint to J u = -b, but disturbs the other. So PhysX solves them in
turn, twelve times over. That stops short of the exact answer, and we stop where it does.

A tick accelerates the links, solves for J u = -e / TICK, moves them, and solves for J u = 0, so
that the speed that closed the gaps is not kept. Arms are computed eight at a time, in float32, and
never reordered or fused: fusing saves a tenth of the time, but triples the error against Unity.
"""

from typing import NamedTuple

import numpy as np

from unitysim.algebra import (
    HALF,
    ONE,
    ORIGIN,
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Matrix,
    Quaternion,
    Real,
    Vector,
    Vector4,
    add,
    add4,
    add_matrices,
    apply,
    axes,
    capped,
    cross,
    dot,
    inline,
    inverse_inertia,
    invert,
    join,
    multiply,
    scale,
    scale4,
    sine_and_cosine,
    subtract,
    transpose,
    turn,
)
from unitysim.compiling import compiled
from unitysim.random_stream import draw, uniform

TICK = Real(0.02)  # seconds
TICKS_PER_STEP = 4
GRAVITY = (ZERO, Real(-9.81), ZERO)
ANGULAR_DRAG = Real(0.05)
MAX_SPIN = Real(7)  # radians per second
MAX_TORQUE = Real(150)

# Each link has mass 1. Its inertia is (across, along) its own Y axis.
UPPER_INERTIA = (Real(2.75073529), Real(0.12205882))
LOWER_INERTIA = (Real(3.85891873), Real(0.25681818))
HALF_LENGTH = Real(3)
LOWER_CENTRE = Real(16 / 11)  # the hand draws the centre of mass this far from the link's middle
HAND_RADIUS = ONE
SHOULDER = (ZERO, Real(0.02), ZERO)
SHOULDER_TO_UPPER = Real(4.02)
HANGING = (ONE, Real(-0.0), Real(-0.0), Real(-4.37113883e-08))  # Unity's half turn about x

GOAL_ORBIT, GOAL_HEIGHT = Real(8), Real(-1)
TICK_REWARD = Real(0.01)


class Link(NamedTuple):
    position: Vector  # of the centre of mass
    rotation: Quaternion
    spin: Vector  # angular velocity, in the world's axes
    velocity: Vector


class Grip(NamedTuple):
    """How a joint holds one link: that link's part of the Jacobian J and of the inverse mass."""

    lever: Vector  # from the centre of mass to the joint
    locked_axis: Vector  # the joint forbids turning about this
    long_axis: Vector
    inertia: tuple[Real, Real]


class Joints(NamedTuple):
    """What the solver needs of a pose. An impulse has four rows: a push and a twist."""

    shoulder_on_upper: Grip
    elbow_on_upper: Grip
    elbow_on_lower: Grip
    shoulder_error: Vector4
    elbow_error: Vector4
    shoulder_mass: Matrix  # (J M⁻¹ Jᵀ)⁻¹: the impulse that cancels a velocity of the rows
    elbow_mass: Matrix
    shoulder_answer: Matrix  # the impulse with which the shoulder answers one at the elbow
    elbow_answer: Matrix


@inline
def goal_centre(degrees: Real) -> Vector:
    sine, cosine = sine_and_cosine(Real(np.float64(degrees) * Real(np.pi) / 180))
    return GOAL_ORBIT * sine, GOAL_HEIGHT, GOAL_ORBIT * cosine


@inline
def along(link: Link, distance: Real) -> Vector:
    """The point on a link's long axis at that distance from its centre of mass."""
    return add(link.position, scale(distance, axes(link.rotation)[1]))


@inline
def accelerate(link: Link, inertia: tuple[Real, Real], torque: Vector) -> Link:
    """Gravity, torque, drag and the cap on spin, as if there were no joints."""
    acceleration = inverse_inertia(inertia, axes(link.rotation)[1], torque)
    spin = scale(ONE - ANGULAR_DRAG * TICK, add(link.spin, scale(TICK, acceleration)))
    spin = capped(spin, MAX_SPIN)
    return Link(link.position, link.rotation, spin, add(link.velocity, scale(TICK, GRAVITY)))


@inline
def move(link: Link) -> Link:
    position = add(link.position, scale(TICK, link.velocity))
    return Link(position, turn(link.rotation, scale(TICK, link.spin)), link.spin, link.velocity)


@inline
def row_velocities(grip: Grip, spin: Vector, velocity: Vector) -> Vector4:
    """J u: how fast a link moves at the joint, and turns about the locked axis."""
    return join(add(velocity, cross(spin, grip.lever)), dot(grip.locked_axis, spin))


@inline
def spin_from(grip: Grip, push: Vector, twist: Real) -> Vector:
    """The angular part of M⁻¹ Jᵀ impulse. The mass is 1, so the linear part is the push."""
    moment = add(cross(grip.lever, push), scale(twist, grip.locked_axis))
    return inverse_inertia(grip.inertia, grip.long_axis, moment)


@inline
def kick(link: Link, grip: Grip, impulse: Vector4) -> Link:
    spin = add(link.spin, spin_from(grip, impulse[:3], impulse[3]))
    return Link(link.position, link.rotation, spin, add(link.velocity, impulse[:3]))


@inline
def response(felt: Grip, kicked: Grip) -> Matrix:
    """J M⁻¹ Jᵀ through one link: what is felt at one grip of each unit impulse at another."""
    return (
        row_velocities(felt, spin_from(kicked, UNIT_X, ZERO), UNIT_X),
        row_velocities(felt, spin_from(kicked, UNIT_Y, ZERO), UNIT_Y),
        row_velocities(felt, spin_from(kicked, UNIT_Z, ZERO), UNIT_Z),
        row_velocities(felt, spin_from(kicked, ORIGIN, ONE), ORIGIN),
    )


@inline
def build_joints(upper: Link, lower: Link) -> Joints:
    """Each joint ties two anchors together and keeps the parent's X square to the child's Z."""
    upper_x, upper_y, upper_z = axes(upper.rotation)
    _, lower_y, lower_z = axes(lower.rotation)
    # Every lever ends at the parent's anchor, the child's lever too.
    elbow = along(upper, HALF_LENGTH)
    shoulder_axis, elbow_axis = cross(UNIT_X, upper_z), cross(upper_x, lower_z)
    shoulder_on_upper = Grip(
        subtract(SHOULDER, upper.position), shoulder_axis, upper_y, UPPER_INERTIA
    )
    elbow_on_upper = Grip(subtract(elbow, upper.position), elbow_axis, upper_y, UPPER_INERTIA)
    elbow_on_lower = Grip(subtract(elbow, lower.position), elbow_axis, lower_y, LOWER_INERTIA)

    shoulder_gap = subtract(along(upper, -SHOULDER_TO_UPPER), SHOULDER)
    elbow_gap = subtract(along(lower, -HALF_LENGTH - LOWER_CENTRE), elbow)
    shoulder_mass = invert(response(shoulder_on_upper, shoulder_on_upper))
    elbow_mass = invert(
        add_matrices(
            response(elbow_on_upper, elbow_on_upper), response(elbow_on_lower, elbow_on_lower)
        )
    )
    coupling = response(elbow_on_upper, shoulder_on_upper)
    return Joints(
        shoulder_on_upper,
        elbow_on_upper,
        elbow_on_lower,
        join(shoulder_gap, -dot(UNIT_X, upper_z)),
        join(elbow_gap, -dot(upper_x, lower_z)),
        shoulder_mass,
        elbow_mass,
        multiply(shoulder_mass, transpose(coupling)),
        multiply(elbow_mass, coupling),
    )


@inline
def twelve_sweeps(
    joints: Joints, elbow_alone: Vector4, shoulder_alone: Vector4
) -> tuple[Vector4, Vector4]:
    """The total impulses after solving the elbow, then the shoulder, twelve times over.

    Solving a joint sets its total to what it would need alone, plus its answer to the other's.
    So a whole sweep is one affine map of the shoulder's total, and so are two sweeps.
    """
    one_sweep = multiply(joints.shoulder_answer, joints.elbow_answer)
    two_sweeps = multiply(one_sweep, one_sweep)
    after_one = add4(shoulder_alone, apply(joints.shoulder_answer, elbow_alone))
    after_two = add4(after_one, apply(one_sweep, after_one))
    shoulder = after_one
    for _ in range(5):
        shoulder = add4(after_two, apply(two_sweeps, shoulder))
    # The twelfth is taken joint by joint, because the elbow's total is needed too.
    elbow = add4(elbow_alone, apply(joints.elbow_answer, shoulder))
    return elbow, add4(shoulder_alone, apply(joints.shoulder_answer, elbow))


@inline
def solve(joints: Joints, upper: Link, lower: Link, closing_rate: Real) -> tuple[Link, Link]:
    """Change the velocities so that each joint's error shrinks at `closing_rate` times itself."""
    shoulder_drift = row_velocities(joints.shoulder_on_upper, upper.spin, upper.velocity)
    elbow_drift = add4(
        row_velocities(joints.elbow_on_lower, lower.spin, lower.velocity),
        scale4(-ONE, row_velocities(joints.elbow_on_upper, upper.spin, upper.velocity)),
    )
    elbow, shoulder = twelve_sweeps(
        joints,
        apply(joints.elbow_mass, add4(elbow_drift, scale4(closing_rate, joints.elbow_error))),
        apply(
            joints.shoulder_mass, add4(shoulder_drift, scale4(closing_rate, joints.shoulder_error))
        ),
    )
    upper = kick(upper, joints.elbow_on_upper, elbow)
    upper = kick(upper, joints.shoulder_on_upper, scale4(-ONE, shoulder))
    return upper, kick(lower, joints.elbow_on_lower, scale4(-ONE, elbow))


@inline
def tick(
    upper: Link, lower: Link, goal: Vector, action: Vector4, goal_size: Real
) -> tuple[Link, Link, Real]:
    """`goal` has already moved, but the reward sees the old pose."""
    gap = subtract(along(lower, HALF_LENGTH - LOWER_CENTRE), goal)
    reach = HAND_RADIUS + HALF * goal_size
    reward = TICK_REWARD if dot(gap, gap) < reach * reach else ZERO

    upper = accelerate(upper, UPPER_INERTIA, scale(MAX_TORQUE, (action[0], ZERO, action[1])))
    lower = accelerate(lower, LOWER_INERTIA, scale(MAX_TORQUE, (action[2], ZERO, action[3])))
    joints = build_joints(upper, lower)
    # Move at velocities that also close the joints' gaps, but do not keep that extra speed.
    upper, lower = solve(joints, upper, lower, ONE / TICK)
    upper, lower = solve(joints, move(upper), move(lower), ZERO)
    return upper, lower, reward


# Arms are stored in blocks of eight, one float32 field after another: [field * LANES + lane].
# With that constant stride the compiler turns a loop over the lanes into vector instructions.
LANES = 8
UPPER, LOWER, GOAL, GOAL_ANGLE, GOAL_SPEED, ACTION, REWARD, FIELDS = 0, 13, 26, 29, 30, 31, 35, 36


@inline
def load(block: np.ndarray, lane: int, field: int) -> Vector:
    at = field * LANES + lane
    return block[at], block[at + LANES], block[at + 2 * LANES]


@inline
def load4(block: np.ndarray, lane: int, field: int) -> Vector4:
    return join(load(block, lane, field), block[(field + 3) * LANES + lane])


@inline
def store(block: np.ndarray, lane: int, field: int, values: Vector) -> None:
    at = field * LANES + lane
    block[at], block[at + LANES], block[at + 2 * LANES] = values


@inline
def load_link(block: np.ndarray, lane: int, field: int) -> Link:
    return Link(
        load(block, lane, field),
        load4(block, lane, field + 3),
        load(block, lane, field + 7),
        load(block, lane, field + 10),
    )


@inline
def store_link(block: np.ndarray, lane: int, field: int, link: Link) -> None:
    store(block, lane, field, link.position)
    store(block, lane, field + 3, link.rotation[:3])
    block[(field + 6) * LANES + lane] = link.rotation[3]
    store(block, lane, field + 7, link.spin)
    store(block, lane, field + 10, link.velocity)


@compiled
def hang(blocks: np.ndarray) -> None:
    """Put every lane at rest, the spare ones too, so that none computes with nonsense."""
    upper = Link((ZERO, Real(-4), ZERO), HANGING, ORIGIN, ORIGIN)
    middle = Link((ZERO, Real(-10), ZERO), HANGING, ORIGIN, ORIGIN)
    lower = Link(along(middle, LOWER_CENTRE), HANGING, ORIGIN, ORIGIN)
    for index in range(len(blocks)):
        for lane in range(LANES):
            store_link(blocks[index], lane, UPPER, upper)
            store_link(blocks[index], lane, LOWER, lower)


@compiled
def draw_goals(blocks: np.ndarray, arms: int, stream: np.ndarray, top_speed: Real) -> None:
    for arm in range(arms):
        block, lane = blocks[arm // LANES], arm % LANES
        angle = Real(draw(stream) % 360)
        block[GOAL_ANGLE * LANES + lane] = angle
        block[GOAL_SPEED * LANES + lane] = uniform(stream, -1.0, 1.0) * top_speed
        store(block, lane, GOAL, goal_centre(angle))


@compiled
def observe(blocks: np.ndarray, observations: np.ndarray) -> None:
    for arm in range(len(observations)):
        block, lane, row = blocks[arm // LANES], arm % LANES, observations[arm]
        for field in range(GOAL_ANGLE):
            row[field] = block[field * LANES + lane]
        # Unity reports the lower link's middle, but the velocity of its centre of mass.
        row[13], row[14], row[15] = along(load_link(block, lane, LOWER), -LOWER_CENTRE)
        row[29], row[30], row[31] = UNIT_Y
        row[32] = block[GOAL_SPEED * LANES + lane]


@compiled
def step(
    blocks: np.ndarray,
    parameters: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Hold `actions` for four ticks, and fill `observations` and `rewards`."""
    for value in actions.flat:
        if np.isnan(value):
            raise ValueError("An action is NaN, so Reacher took no step.")
    for arm in range(len(actions)):
        block, lane = blocks[arm // LANES], arm % LANES
        for index in range(4):
            block[(ACTION + index) * LANES + lane] = min(max(actions[arm, index], -ONE), ONE)
        block[REWARD * LANES + lane] = ZERO

    goal_size = parameters[0]
    for _ in range(TICKS_PER_STEP):  # outermost, so that a block need not wait for the one before
        for index in range(len(blocks)):
            block = blocks[index]
            for lane in range(LANES):
                block[GOAL_ANGLE * LANES + lane] += block[GOAL_SPEED * LANES + lane]
                goal = goal_centre(block[GOAL_ANGLE * LANES + lane])
                upper, lower = load_link(block, lane, UPPER), load_link(block, lane, LOWER)
                action = load4(block, lane, ACTION)
                upper, lower, reward = tick(upper, lower, goal, action, goal_size)
                store_link(block, lane, UPPER, upper)
                store_link(block, lane, LOWER, lower)
                store(block, lane, GOAL, goal)
                block[REWARD * LANES + lane] += reward

    observe(blocks, observations)
    for arm in range(len(rewards)):
        rewards[arm] = blocks[arm // LANES, REWARD * LANES + arm % LANES]
