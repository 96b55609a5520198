"""Banana: collect the yellow bananas and avoid the blue.

Every body is an upright box that no collision can turn, and nothing bounces. A turn changes the
heading but not the velocity, so the agent skids. Unity's friction of 0.6 is doubled between flat
faces. Step 300 draws a new layout by itself, and the reset that must follow draws yet another.
"""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from unitysim.compiling import compiled, helper
from unitysim.random_stream import draw, seeded_copies, uniform
from unitysim.simulator import FLOAT32, Brain, Outcome, Simulator

DT = 0.02
TICKS_PER_STEP = 5
EPISODE_STEPS = 300
FORWARD, BACKWARD, TURN_LEFT, TURN_RIGHT = range(4)

# A field's `bodies` has a row for each yellow banana, then each blue one, then the agent.
YELLOW_BANANAS, BANANAS = 30, 60
AGENT = BANANAS
# Y is up. YAW is in degrees, to the right of +z; the forward axis in (x, z) is (SIN, COS).
X, Y, Z, VX, VY, VZ, YAW, SIN, COS = range(9)

# Every body is an upright box. Half extents are along its right, up and forward axes.
AGENT_HALF_EXTENTS, BANANA_HALF_EXTENTS = (0.5, 0.5, 0.5), (0.542991, 0.543922, 1.450458)
AGENT_MASS, BANANA_MASS = 10.0, 5.0
AGENT_DRAG, BANANA_DRAG = 0.5, 0.25
AGENT_START_Y, BANANA_START_Y, RESPAWN_LIFT = 2.0, 1.145046, 3.0
FLOOR_Y, WALL_DISTANCE, SPAWN_DISTANCE = 0.5, 49.5, 45.0
GRAVITY, FRICTION, CONTACT_GAP = 9.81, 1.2, 0.02
PUSH, TURN, BRAKING_SPEED, BRAKING = 2.0, 6.0, 5.0, 0.85

RAY_BEARINGS = (70.0, 0.0, -70.0, 45.0, -45.0, 20.0, -20.0)
RAY_RADIUS, RAY_RANGE = 0.5, 50.0
YELLOW, WALL, BLUE, NOTHING, DISTANCE = range(5)  # a ray's entries in the observation
RAY_ENTRIES = 5
OBSERVATION_SIZE = len(RAY_BEARINGS) * RAY_ENTRIES + 2
PARALLEL = 1e-9  # in floating point, sin 180° is not quite zero
# Neither the agent nor a ray can touch a banana from further away than this.
NEAR = 2.3

Vector = tuple[float, float, float]


class Banana(Simulator):
    """Row k is the agent of field k. One field is Unity's build; more share only their clock."""

    brains = (
        Brain("BananaBrain", observation_size=OBSERVATION_SIZE, action_size=4, discrete=True),
    )
    state_arrays: ClassVar[tuple[str, ...]] = ("bodies", "streams", "steps", "final_observations")

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        super().__init__(copies, seed)
        self.bodies = np.zeros((copies, BANANAS + 1, COS + 1))
        self.streams = seeded_copies(seed, copies)
        self.steps = np.zeros(1, np.int64)  # in this episode
        self.final_observations = np.zeros((copies, OBSERVATION_SIZE), np.float32)

    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        return self.outcome(self._start_episode(), np.zeros(self.agents, FLOAT32))

    def step(self, actions: np.ndarray) -> Outcome:
        actions = self.checked(actions)
        rays = np.empty((self.agents, OBSERVATION_SIZE), FLOAT32)
        rewards = np.zeros(self.agents, FLOAT32)
        step_fields(self.bodies, self.streams, actions, rewards, rays)
        self.steps[0] = steps = self.steps.item() + 1
        if steps != EPISODE_STEPS:
            return self.outcome(self.seen(rays), rewards)
        self.final_observations = self.seen(rays)
        return self.outcome(self._start_episode(), rewards, done=True, global_done=True)

    def seen(self, rays: np.ndarray) -> np.ndarray:
        """What the agents are sent of the fields as they are now."""
        return rays

    def _start_episode(self) -> np.ndarray:
        self.steps[0] = 0
        rays = np.empty((self.agents, OBSERVATION_SIZE), FLOAT32)
        reset_fields(self.bodies, self.streams, rays)
        return self.seen(rays)


class Layout(NamedTuple):
    """A field from above. Angles are in degrees: 0 faces +z, and 90 faces +x."""

    x: float
    z: float
    heading: float
    banana_x: np.ndarray
    banana_z: np.ndarray
    banana_yaw: np.ndarray  # of the long axis
    banana_colour: np.ndarray  # "yellow" or "blue"


def layout(snapshot: Mapping[str, np.ndarray], field: int = 0) -> Layout:
    """Where everything is in one field of a `Banana.snapshot()`."""
    bodies = snapshot["bodies"][field]
    x, z, heading = bodies[AGENT, [X, Z, YAW]].tolist()
    bananas = bodies[:BANANAS]
    colours = np.where(np.arange(BANANAS) < YELLOW_BANANAS, "yellow", "blue")
    return Layout(x, z, heading, bananas[:, X], bananas[:, Z], bananas[:, YAW], colours)


# Steps and episodes


@compiled
def step_fields(
    bodies: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    observations: np.ndarray,
) -> None:
    for field in range(len(bodies)):
        for _ in range(TICKS_PER_STEP):
            rewards[field] += tick(bodies[field], streams[field], actions[field, 0])
        observe(bodies[field], observations[field])


@compiled
def reset_fields(bodies: np.ndarray, streams: np.ndarray, observations: np.ndarray) -> None:
    for field in range(len(bodies)):
        lay_out(bodies[field], streams[field])
        observe(bodies[field], observations[field])


@helper
def lay_out(bodies: np.ndarray, stream: np.ndarray) -> None:
    for _ in range(3):
        draw(stream)  # the build overwrites what it makes of these
    bodies.fill(0)
    for body in range(AGENT + 1):
        scatter(bodies, body, stream)
        bodies[body, Y] = AGENT_START_Y if body == AGENT else BANANA_START_Y
        yaw = draw(stream) % 360 if body == AGENT else uniform(stream, 0.0, 360.0)
        face(bodies, body, np.float64(yaw))


@helper
def scatter(bodies: np.ndarray, body: int, stream: np.ndarray) -> None:
    for axis in (X, Z):
        bodies[body, axis] = uniform(stream, -SPAWN_DISTANCE, SPAWN_DISTANCE)


@helper
def face(bodies: np.ndarray, body: int, yaw: float) -> None:
    angle = math.radians(yaw)
    bodies[body, YAW] = yaw
    bodies[body, SIN], bodies[body, COS] = math.sin(angle), math.cos(angle)


# One tick


@helper
def tick(bodies: np.ndarray, stream: np.ndarray, action: float) -> int:
    """Play 0.02 s, and return the reward."""
    brake(bodies)
    steer(bodies, action)
    moving = moving_bodies(bodies)
    for body in moving:
        apply_gravity_and_drag(bodies, body)
    eaten = eat(bodies)
    for body in moving_bodies(bodies) if eaten else moving:
        meet_walls_and_floor(bodies, body)
        move(bodies, body)
    return respawn(bodies, stream, eaten)


@helper
def brake(bodies: np.ndarray) -> None:
    if length(velocity(bodies, AGENT)) > BRAKING_SPEED:
        for component in (VX, VY, VZ):
            bodies[AGENT, component] *= BRAKING


@helper
def steer(bodies: np.ndarray, action: float) -> None:
    if action in (FORWARD, BACKWARD):
        forward = (bodies[AGENT, SIN], 0.0, bodies[AGENT, COS])
        accelerate(bodies, AGENT, PUSH if action == FORWARD else -PUSH, forward)
    elif action in (TURN_LEFT, TURN_RIGHT):
        face(bodies, AGENT, (bodies[AGENT, YAW] + (TURN if action == TURN_RIGHT else -TURN)) % 360)


@helper
def moving_bodies(bodies: np.ndarray) -> list[int]:
    """The agent, and the few bananas that do not lie still on the floor."""
    moving = [AGENT]
    for banana in range(BANANAS):
        on_floor = bodies[banana, Y] == FLOOR_Y + BANANA_HALF_EXTENTS[Y]
        if not on_floor or velocity(bodies, banana) != (0.0, 0.0, 0.0):
            moving.append(banana)
    return moving


@helper
def apply_gravity_and_drag(bodies: np.ndarray, body: int) -> None:
    bodies[body, VY] -= GRAVITY * DT
    for component in (VX, VY, VZ):
        bodies[body, component] *= 1 - (AGENT_DRAG if body == AGENT else BANANA_DRAG) * DT


@helper
def eat(bodies: np.ndarray) -> list[int]:
    """Collide with every banana that the agent touches, and list them."""
    eaten = []
    for banana in range(BANANAS):
        x, _, z = offset(bodies, banana)
        if x**2 + z**2 < NEAR**2:
            gap, normal = widest_gap(bodies, banana)
            if gap < CONTACT_GAP:
                collide(bodies, banana, normal)
                eaten.append(banana)
    return eaten


@helper
def widest_gap(bodies: np.ndarray, banana: int) -> tuple[float, Vector]:
    """Of the five axes that could separate agent and banana, the one with the least overlap."""
    axes = (
        (0.0, 1.0, 0.0),
        (bodies[AGENT, COS], 0.0, -bodies[AGENT, SIN]),
        (bodies[AGENT, SIN], 0.0, bodies[AGENT, COS]),
        (bodies[banana, COS], 0.0, -bodies[banana, SIN]),
        (bodies[banana, SIN], 0.0, bodies[banana, COS]),
    )
    widest, normal = -math.inf, axes[0]
    for axis in axes:
        distance = dot(offset(bodies, banana), axis)
        gap = abs(distance) - reach(bodies, AGENT, axis) - reach(bodies, banana, axis)
        if gap > widest:
            widest, normal = gap, scaled(axis, math.copysign(1.0, distance))
    return widest, normal


@helper
def collide(bodies: np.ndarray, banana: int, normal: Vector) -> None:
    """Stop the approach along `normal`, and as much of the sliding as friction can."""
    relative = added(velocity(bodies, AGENT), -1.0, velocity(bodies, banana))
    approach = dot(relative, normal)
    if approach <= 0:
        return
    sliding = added(relative, -approach, normal)
    change = added(scaled(normal, approach), grip(approach, length(sliding)), sliding)
    agent_share = BANANA_MASS / (AGENT_MASS + BANANA_MASS)
    if normal[Y] != 0:
        agent_share = 1.0 if normal[Y] < 0 else 0.0  # the floor holds the lower body
    accelerate(bodies, AGENT, -agent_share, change)
    accelerate(bodies, banana, 1 - agent_share, change)


@helper
def meet_walls_and_floor(bodies: np.ndarray, body: int) -> None:
    for axis, direction in ((X, (1.0, 0.0, 0.0)), (Z, (0.0, 0.0, 1.0))):
        limit = WALL_DISTANCE - reach(bodies, body, direction)
        stop_at(bodies, body, axis, math.copysign(1.0, bodies[body, axis]), limit)
    stop_at(bodies, body, Y, -1.0, -FLOOR_Y - reach(bodies, body, (0.0, 1.0, 0.0)))


@helper
def stop_at(bodies: np.ndarray, body: int, axis: int, sign: float, limit: float) -> None:
    """Keep `sign` times the coordinate on `axis` from passing `limit` in this tick."""
    position = min(sign * bodies[body, axis], limit)
    bodies[body, axis] = sign * position
    allowed_speed = (limit - position) / DT
    excess = sign * bodies[body, VX + axis] - allowed_speed
    if excess > 0:
        bodies[body, VX + axis] = 0
        sliding = velocity(bodies, body)
        accelerate(bodies, body, -grip(excess, length(sliding)), sliding)
        bodies[body, VX + axis] = sign * allowed_speed


@helper
def grip(approach: float, sliding: float) -> float:
    """The share of a sliding speed that friction removes when an approach is stopped."""
    return FRICTION * approach / sliding if FRICTION * approach < sliding else 1.0


@helper
def move(bodies: np.ndarray, body: int) -> None:
    for axis in (X, Y, Z):
        bodies[body, axis] += bodies[body, VX + axis] * DT


@helper
def respawn(bodies: np.ndarray, stream: np.ndarray, eaten: list[int]) -> int:
    """Drop each eaten banana somewhere else, with the velocity it has, and return the reward."""
    reward = 0
    for banana in eaten:
        reward += 1 if banana < YELLOW_BANANAS else -1
        scatter(bodies, banana, stream)
        bodies[banana, Y] += RESPAWN_LIFT
    return reward


# The observation


@helper
def observe(bodies: np.ndarray, observation: np.ndarray) -> None:
    observation.fill(0)
    for ray, bearing in enumerate(RAY_BEARINGS):
        angle = math.radians(bodies[AGENT, YAW] + bearing)
        seen, distance = cast(bodies, math.sin(angle), math.cos(angle))
        if distance <= RAY_RANGE:
            observation[ray * RAY_ENTRIES + seen] = 1
            observation[ray * RAY_ENTRIES + DISTANCE] = distance / RAY_RANGE
        else:
            observation[ray * RAY_ENTRIES + NOTHING] = 1
    sin, cos = bodies[AGENT, SIN], bodies[AGENT, COS]
    observation[-2], observation[-1] = along_axes(bodies[AGENT, VX], bodies[AGENT, VZ], sin, cos)


@helper
def cast(bodies: np.ndarray, ray_x: float, ray_z: float) -> tuple[int, float]:
    """What a sphere that leaves the agent in this direction meets first, and how far away."""
    limit = WALL_DISTANCE - RAY_RADIUS
    _, wall_x = slab(bodies[AGENT, X], ray_x, limit)
    _, wall_z = slab(bodies[AGENT, Z], ray_z, limit)
    seen, nearest = WALL, max(min(wall_x, wall_z), 0.0)
    for banana in range(BANANAS):
        x, _, z = offset(bodies, banana)
        aside, ahead = along_axes(x, z, ray_x, ray_z)
        if abs(aside) < NEAR and ahead > -NEAR:
            distance = distance_to_banana(bodies, banana, ray_x, ray_z)
            if distance < nearest:
                seen, nearest = YELLOW if banana < YELLOW_BANANAS else BLUE, distance
    return seen, nearest


@helper
def distance_to_banana(bodies: np.ndarray, banana: int, ray_x: float, ray_z: float) -> float:
    """Infinite for a miss. Seen from above, the sphere's centre meets a rounded rectangle."""
    half_x, half_y, half_z = BANANA_HALF_EXTENTS
    x, y, z = offset(bodies, banana)
    height_gap = max(abs(y) - half_y, 0.0)
    if height_gap > RAY_RADIUS:
        return math.inf
    radius = math.sqrt(RAY_RADIUS**2 - height_gap**2)
    # From here on, x and z are the banana's own axes.
    x, z = along_axes(-x, -z, bodies[banana, SIN], bodies[banana, COS])
    ray_x, ray_z = along_axes(ray_x, ray_z, bodies[banana, SIN], bodies[banana, COS])
    if max(abs(x) - half_x, 0.0) ** 2 + max(abs(z) - half_z, 0.0) ** 2 <= radius**2:
        return math.inf  # Unity ignores what the sphere overlaps at its start

    enter_x, leave_x = slab(x, ray_x, half_x + radius)
    enter_z, leave_z = slab(z, ray_z, half_z + radius)
    distance = max(enter_x, enter_z, 0.0)
    if distance > min(leave_x, leave_z):
        return math.inf
    hit_x, hit_z = x + distance * ray_x, z + distance * ray_z
    if abs(hit_x) > half_x + radius + PARALLEL or abs(hit_z) > half_z + radius + PARALLEL:
        return math.inf  # the ray runs beside the banana, parallel to one of its sides
    if abs(hit_x) <= half_x or abs(hit_z) <= half_z:
        return distance

    corner_x, corner_z = math.copysign(half_x, hit_x), math.copysign(half_z, hit_z)
    aside, ahead = along_axes(corner_x - x, corner_z - z, ray_x, ray_z)
    if abs(aside) > radius or ahead < 0:
        return math.inf
    return ahead - math.sqrt(radius**2 - aside**2)


@helper
def slab(start: float, direction: float, half_width: float) -> tuple[float, float]:
    """The distances at which a ray crosses the two lines at ±`half_width`, the lesser first."""
    if abs(direction) < PARALLEL:
        return -math.inf, math.inf
    ahead = math.copysign(half_width, direction)
    return (-ahead - start) / direction, (ahead - start) / direction


# Boxes and vectors. Vectors are tuples, which cost no allocation.


@helper
def along_axes(x: float, z: float, sin: float, cos: float) -> tuple[float, float]:
    """A vector's components to the right of the direction (sin, cos), and along it."""
    return x * cos - z * sin, x * sin + z * cos


@helper
def reach(bodies: np.ndarray, body: int, axis: Vector) -> float:
    """How far a box extends from its centre along an axis."""
    right, forward = along_axes(axis[X], axis[Z], bodies[body, SIN], bodies[body, COS])
    half_extents = AGENT_HALF_EXTENTS if body == AGENT else BANANA_HALF_EXTENTS
    return dot(half_extents, (abs(right), abs(axis[Y]), abs(forward)))


@helper
def offset(bodies: np.ndarray, banana: int) -> Vector:
    """From the agent to a banana."""
    return (
        bodies[banana, X] - bodies[AGENT, X],
        bodies[banana, Y] - bodies[AGENT, Y],
        bodies[banana, Z] - bodies[AGENT, Z],
    )


@helper
def velocity(bodies: np.ndarray, body: int) -> Vector:
    return bodies[body, VX], bodies[body, VY], bodies[body, VZ]


@helper
def accelerate(bodies: np.ndarray, body: int, factor: float, change: Vector) -> None:
    for axis in (X, Y, Z):
        bodies[body, VX + axis] += factor * change[axis]


@helper
def added(first: Vector, factor: float, second: Vector) -> Vector:
    x, y, z = scaled(second, factor)
    return first[X] + x, first[Y] + y, first[Z] + z


@helper
def scaled(vector: Vector, factor: float) -> Vector:
    return factor * vector[X], factor * vector[Y], factor * vector[Z]


@helper
def dot(first: Vector, second: Vector) -> float:
    return first[X] * second[X] + first[Y] * second[Y] + first[Z] * second[Z]


@helper
def length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))
