"""One tick of a field. The players look like boxes, but all five bodies are spheres."""

import math

import numpy as np

from unitysim.algebra import Vector, add, capped, cross, dot, inline, scale, subtract
from unitysim.compiling import helper
from unitysim.soccer import pitch
from unitysim.soccer.pitch import CENTRES, KINDS, REACHES

TICK, GRAVITY = 0.02, 9.81
RED_GOALIE, BLUE_GOALIE, RED_STRIKER, BLUE_STRIKER, BALL = range(5)
PLAYERS, A_BOX = 4, -1
PLAYER_RADIUS, PLAYER_MASS, PLAYER_DRAG = 1.0, 50.0, 3.0
BALL_RADIUS, BALL_MASS, BALL_DRAG = 0.88, 4.0, 0.1
BALL_INERTIA, SPIN_DRAG, MAX_SPIN = 0.4 * BALL_MASS * BALL_RADIUS**2, 1.0, 7.0
FRICTION, RESTITUTION, LEAST_BOUNCE = 0.6, 0.75, 2.0
CONTACT_GAP, CORRECTION, SWEEPS, SETTLED = 0.02, 0.8, 12, 1e-9
KICK_ACTION, KICK_SPEED = 0, 10.0
# For each action: the push forwards, the push to the right, and the turn in degrees.
GOALIE_MOVES = ((2.0, 0.0, 0.0), (-2.0, 0.0, 0.0), (0.0, 2.0, 0.0), (0.0, -2.0, 0.0))
STRIKER_MOVES = (
    *GOALIE_MOVES[:2],
    (0.0, 0.0, 2.0),
    (0.0, 0.0, -2.0),
    (0.0, -1.5, 0.0),
    (0.0, 1.5, 0.0),
)

BODY = np.dtype(
    [
        ("position", "3f8"),
        ("velocity", "3f8"),
        ("heading", "f8"),  # a player's, in degrees to the right of +z
        ("touches_ball", "f8"),
        ("spin", "3f8"),  # the ball's
        ("kick", "3f8"),  # that it takes in the next tick
    ]
)
CONTACT = np.dtype(
    [
        ("first", "i8"),
        ("second", "i8"),
        ("axes", "(3,3)f8"),  # the normal and two tangents
        ("impulses", "3f8"),
        ("targets", "2f8"),  # the speeds of parting before the bodies move, and after
    ]
)
MOST_CONTACTS = (PLAYERS + 1) * (len(KINDS) + PLAYERS)


@inline
def read(values: np.ndarray) -> Vector:
    return values[0], values[1], values[2]


@inline
def write(values: np.ndarray, vector: Vector) -> None:
    values[0], values[1], values[2] = vector


@inline
def increase(values: np.ndarray, factor: float, change: Vector) -> None:
    write(values, add(read(values), scale(factor, change)))


@inline
def radius_of(body: int) -> float:
    return BALL_RADIUS if body == BALL else PLAYER_RADIUS


@inline
def inverse_mass_of(body: int) -> float:
    return 0.0 if body == A_BOX else 1 / BALL_MASS if body == BALL else 1 / PLAYER_MASS


@helper
def tick(bodies: np.ndarray, contacts: np.ndarray, actions: tuple[int, int, int, int]) -> int:
    """Returns 1 if red scores, -1 if blue does, and otherwise 0."""
    ball = bodies[BALL]
    for player in range(PLAYERS):
        steer(bodies, player, actions[player])
    increase(ball["velocity"], 1.0, read(ball["kick"]))
    write(ball["kick"], (0.0, 0.0, 0.0))
    for body in range(BALL + 1):
        falling = add(read(bodies[body]["velocity"]), (0.0, -GRAVITY * TICK, 0.0))
        drag = BALL_DRAG if body == BALL else PLAYER_DRAG
        write(bodies[body]["velocity"], scale(1 - drag * TICK, falling))
    write(ball["spin"], capped(scale(1 - SPIN_DRAG * TICK, read(ball["spin"])), MAX_SPIN))

    count, goal = find_contacts(bodies, contacts)
    ball_was = read(ball["position"])
    solve(bodies, contacts, count, 0)
    for body in range(BALL + 1):
        increase(bodies[body]["position"], TICK, read(bodies[body]["velocity"]))
    solve(bodies, contacts, count, 1)
    for player in range(PLAYERS):
        meet_ball(bodies, contacts, count, player, actions[player], ball_was)
    return goal


@helper
def steer(bodies: np.ndarray, player: int, action: int) -> None:
    is_goalie, body = player < RED_STRIKER, bodies[player]
    if 0 <= action < (len(GOALIE_MOVES) if is_goalie else len(STRIKER_MOVES)):
        forward, right, turn = GOALIE_MOVES[action] if is_goalie else STRIKER_MOVES[action]
        body["heading"] += turn
        sin, cos = math.sin(math.radians(body["heading"])), math.cos(math.radians(body["heading"]))
        push = forward * sin + right * cos, 0.0, forward * cos - right * sin
        increase(body["velocity"], 1.0, push)


@helper
def meet_ball(
    bodies: np.ndarray, contacts: np.ndarray, count: int, player: int, action: int, ball_was: Vector
) -> None:
    """Only a new contact is a kick."""
    body, touches = bodies[player], False
    for index in range(count):
        contact = contacts[index]
        if contact["first"] == BALL and contact["second"] == player:
            touches = True
            if action == KICK_ACTION and not body["touches_ball"]:
                point = subtract(ball_was, scale(BALL_RADIUS, pitch.vector(contact["axes"], 0)))
                way = subtract(point, read(body["position"]))
                increase(bodies[BALL]["kick"], KICK_SPEED / math.sqrt(dot(way, way)), way)
    body["touches_ball"] = touches


@inline
def stops(kind: int, body: int) -> bool:
    """A fence stops only its own kind of player."""
    if kind == pitch.GOALIE_FENCE:
        return body < RED_STRIKER
    return kind != pitch.STRIKER_FENCE or RED_STRIKER <= body < BALL


@helper
def find_contacts(bodies: np.ndarray, contacts: np.ndarray) -> tuple[int, int]:
    """How many there are, and who has scored. The ball is always a contact's first body."""
    count = goal = 0
    for body in range(BALL + 1):
        position, radius = read(bodies[body]["position"]), radius_of(body)
        for box in range(len(KINDS)):
            x, y, z = subtract(position, pitch.vector(CENTRES, box))
            clear = max(
                abs(x) - REACHES[box, 0], abs(y) - REACHES[box, 1], abs(z) - REACHES[box, 2]
            )
            if clear > radius + CONTACT_GAP or not stops(KINDS[box], body):
                continue
            distance, normal = pitch.distance_from(box, position)
            if distance - radius < CONTACT_GAP:
                bounces = KINDS[box] in pitch.BOUNCY
                prepare(contacts[count], bodies, body, A_BOX, normal, distance - radius, bounces)
                count += 1
                if body == BALL and KINDS[box] in (pitch.RED_GOAL, pitch.BLUE_GOAL):
                    goal = 1 if KINDS[box] == pitch.BLUE_GOAL else -1
        for other in range(body):
            apart = subtract(position, read(bodies[other]["position"]))
            distance = math.sqrt(dot(apart, apart))
            gap = distance - radius - PLAYER_RADIUS
            if gap < CONTACT_GAP:
                normal = scale(1 / distance, apart) if distance else (0.0, 1.0, 0.0)
                prepare(contacts[count], bodies, body, other, normal, gap, False)
                count += 1
    return count, goal


@inline
def relative_velocity(bodies: np.ndarray, first: int, second: int) -> Vector:
    velocity = read(bodies[first]["velocity"])
    return velocity if second == A_BOX else subtract(velocity, read(bodies[second]["velocity"]))


@helper
def prepare(
    contact: np.void,
    bodies: np.ndarray,
    first: int,
    second: int,
    normal: Vector,
    gap: float,
    bounces: bool,
) -> None:
    relative = relative_velocity(bodies, first, second)
    parting = dot(relative, normal)
    if bounces and -parting > max(LEAST_BOUNCE, gap / TICK):
        before = after = -RESTITUTION * parting
    else:
        before = -CORRECTION * gap / TICK
        after = min(before, 0.0)
    sliding = subtract(relative, scale(parting, normal))
    if dot(sliding, sliding) < 0.01**2:
        sliding = cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 0.0, 1.0))
    tangent = scale(1 / math.sqrt(dot(sliding, sliding)), sliding)
    for row, axis in enumerate((normal, tangent, cross(normal, tangent))):
        contact["axes"][row, 0], contact["axes"][row, 1], contact["axes"][row, 2] = axis
    contact["first"], contact["second"] = first, second
    contact["targets"][0], contact["targets"][1] = before, after
    write(contact["impulses"], (0.0, 0.0, 0.0))


@helper
def solve(bodies: np.ndarray, contacts: np.ndarray, count: int, phase: int) -> None:
    for _ in range(SWEEPS):
        changed = 0.0
        for index in range(count):
            for row in range(3):
                changed += abs(solve_row(bodies, contacts[index], row, phase))
        if changed < SETTLED:  # as is usual after one sweep
            break


@inline
def solve_row(bodies: np.ndarray, contact: np.void, row: int, phase: int) -> float:
    """Row 0 is along the normal, and the others are friction. Returns the impulse that it adds."""
    first, second, impulses = contact["first"], contact["second"], contact["impulses"]
    axis, spin = pitch.vector(contact["axes"], row), bodies[first]["spin"]
    arm = cross(
        scale(-BALL_RADIUS if first == BALL else 0.0, pitch.vector(contact["axes"], 0)), axis
    )
    speed = dot(relative_velocity(bodies, first, second), axis) + dot(read(spin), arm)
    response = inverse_mass_of(first) + inverse_mass_of(second) + dot(arm, arm) / BALL_INERTIA
    if row == 0:
        total = max(impulses[0] + (contact["targets"][phase] - speed) / response, 0.0)
    else:
        most = FRICTION * impulses[0]
        total = min(max(impulses[row] - speed / response, -most), most)
    change, impulses[row] = total - impulses[row], total
    increase(bodies[first]["velocity"], change * inverse_mass_of(first), axis)
    increase(spin, change / BALL_INERTIA, arm)
    if second != A_BOX:
        increase(bodies[second]["velocity"], -change * inverse_mass_of(second), axis)
    return change
