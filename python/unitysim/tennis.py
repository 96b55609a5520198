"""Tennis: two rackets keep a ball in the air, in a plane, with no spin, drag or friction.

The build's oddities are kept. Contacts are found where bodies are now, so fast ones first sink into
each other. The ball's speed is limited before a hit, so a struck ball has one tick at full speed.
Once it has crossed, the left racket counts as the last hitter, whoever it was. A ball that touches
two losing surfaces in one tick is lost twice. Neither a time-out nor a reset serves a new ball.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unitysim.compiling import compiled, helper
from unitysim.random_stream import draw, seeded_copies, uniform
from unitysim.simulator import BOOL, FLOAT32, Brain, Outcome, Simulator

DT = 0.02
TICKS_PER_STEP = 5
EPISODE_TICKS = 5000
STEPS_WITHOUT_RESET = 5000
FRAME, STACK = 8, 3

# A court's `bodies` has these rows and columns. The scenery's row stays zero.
RIGHT, LEFT, BALL, SCENERY = range(4)
X, Y, VX, VY = range(4)
# What a court's `referee` remembers. TOUCHING is two entries, one for each racket.
TICKS, LAST_HITTER, IN_GATE, TOUCHING = range(4)
NOBODY = -1

GRAVITY = 9.81
INVERSE_MASS = (1 / 4, 1 / 4, 1 / 0.75, 0.0)
MIRROR = (-1.0, 1.0)  # each racket sees itself on the left, with the net ahead at x = 0
RUN_SPEED, JUMP_SPEED, RACKET_START_Y, NEAREST_TO_NET = 30.0, 7.0, -1.5, 1.0
BALL_RADIUS, BALL_SPEED_LIMIT, SERVE_Y = 0.5, 9.0, 6.0
CROSSING_REWARD, LOSING_REWARD = 0.1, -0.01

FLOOR_Y, WALL_X, GATE_BOTTOM, GATE_TOP = -3.25, 12.27, -1.0, 9.0
# Centre x and y, half width and height, and the racket that loses when the ball lands there.
SCENERY_BOXES = (
    (-6.25, -3.5, 6.25, 0.25, LEFT),  # floors
    (6.25, -3.5, 6.25, 0.25, RIGHT),
    (-13.0, 0.0, 0.73, 30.45, NOBODY),  # walls
    (13.0, 0.0, 0.73, 30.45, NOBODY),
    (0.0, -3.0, 0.05, 2.0, NOBODY),  # net
)

# A racket is a tilted box whose centre lies behind its position, along its face's normal.
COS, SIN = math.cos(math.radians(55)), math.sin(math.radians(55))
RACKET_OFFSET, RACKET_HALF_DEPTH, RACKET_HALF_LENGTH = 0.5, 0.55, 0.9375
REACH_BELOW = (RACKET_OFFSET + RACKET_HALF_DEPTH) * SIN + RACKET_HALF_LENGTH * COS
REACH_BEHIND = (RACKET_OFFSET + RACKET_HALF_DEPTH) * COS + RACKET_HALF_LENGTH * SIN

CONTACT_GAP, BOUNCE_THRESHOLD, PUSH_OUT, SWEEPS = 0.02, 2.0, 0.8, 12


class Contact(NamedTuple):
    first: int
    second: int
    gap: float  # negative when the two overlap
    normal_x: float  # towards the first body
    normal_y: float
    floor_owner: int  # NOBODY, unless the ball has landed


class Tennis(Simulator):
    """Rows 2k and 2k + 1 are the right and the left racket of court k.

    One court is Unity's build. With more, each resets itself after its own episodes, as the
    course's loop would reset it, and there is no global done.
    """

    brains = (Brain("TennisBrain", observation_size=FRAME, action_size=2, stack=STACK),)
    agents_per_copy = 2
    state_arrays = ("bodies", "referees", "frames", "final_observations", "streams", "steps")

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        super().__init__(copies, seed)
        self.bodies = np.zeros((copies, 4, 4))
        self.referees = np.zeros((copies, TOUCHING + 2), np.int64)
        self.frames = np.zeros((self.agents, FRAME * STACK), np.float32)
        self.final_observations = np.zeros_like(self.frames)
        self.streams = seeded_copies(seed, copies)
        self.steps = np.zeros(1, np.int64)  # since the last reset

    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        first = not self.frames.any()  # nothing has been observed yet
        reset_courts(self.bodies, self.referees, self.frames, self.streams, first)
        self.steps[0] = 0
        return self.outcome(self.frames.copy(), np.zeros(self.agents, FLOAT32))

    def step(self, actions: np.ndarray) -> Outcome:
        actions = self.checked(actions)
        self.steps[0] = steps = self.steps.item() + 1
        global_done = self.copies == 1 and steps >= STEPS_WITHOUT_RESET
        rewards = np.zeros(self.agents, FLOAT32)
        done, max_reached = np.zeros(self.agents, BOOL), np.zeros(self.agents, BOOL)
        step_courts(
            self.bodies,
            self.referees,
            self.frames,
            self.streams,
            actions,
            rewards,
            done,
            max_reached,
            self.final_observations,
            global_done,
        )
        return Outcome(self.frames.copy(), rewards, done, max_reached, global_done)


# Steps and episodes


@compiled
def step_courts(
    bodies: np.ndarray,
    referees: np.ndarray,
    frames: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    done: np.ndarray,
    max_reached: np.ndarray,
    final_observations: np.ndarray,
    global_done: bool,
) -> None:
    for court in range(len(bodies)):
        # Only slices written out are known to be contiguous, which spares a second compilation.
        first, end = 2 * court, 2 * court + 2
        own_frames, own_rewards = frames[first:end], rewards[first:end]
        own_bodies, referee, stream = bodies[court], referees[court], streams[court]
        point_over, timed_out = False, global_done
        for _ in range(TICKS_PER_STEP):
            timed_out |= referee[TICKS] >= EPISODE_TICKS
            point_over |= tick(own_bodies, referee, stream, actions[first:end], own_rewards)
        observe(own_bodies, own_frames)
        if point_over or timed_out:
            for row in range(first, end):
                done[row], max_reached[row] = True, timed_out
                for entry in range(FRAME * STACK):
                    final_observations[row, entry] = frames[row, entry]
            place_rackets(own_bodies, referee, stream, own_frames)
            if len(bodies) > 1:
                reset_court(own_bodies, referee, stream, own_frames)


@compiled
def reset_courts(
    bodies: np.ndarray, referees: np.ndarray, frames: np.ndarray, streams: np.ndarray, first: bool
) -> None:
    for court in range(len(bodies)):
        own_frames = frames[2 * court : 2 * court + 2]
        if first:
            serve(bodies[court], referees[court], streams[court])
            place_rackets(bodies[court], referees[court], streams[court], own_frames)
        else:
            reset_court(bodies[court], referees[court], streams[court], own_frames)


@helper
def reset_court(
    bodies: np.ndarray, referee: np.ndarray, stream: np.ndarray, frames: np.ndarray
) -> None:
    """A reset does not serve: Unity plays one idle tick, and the ball carries on from there."""
    idle, lost_rewards = np.zeros((2, 2), np.float32), np.zeros(2, np.float32)
    timed_out = referee[TICKS] >= EPISODE_TICKS
    if tick(bodies, referee, stream, idle, lost_rewards) or timed_out:
        place_rackets(bodies, referee, stream, frames)
    place_rackets(bodies, referee, stream, frames)


@helper
def serve(bodies: np.ndarray, referee: np.ndarray, stream: np.ndarray) -> None:
    distance = uniform(stream, 6.0, 8.0)
    bodies[BALL, X] = -distance if draw(stream) % 2 == 0 else distance
    bodies[BALL, Y], bodies[BALL, VX], bodies[BALL, VY] = SERVE_Y, 0.0, 0.0
    referee[LAST_HITTER] = NOBODY


@helper
def place_rackets(
    bodies: np.ndarray, referee: np.ndarray, stream: np.ndarray, frames: np.ndarray
) -> None:
    """Start an episode, and take its first observation."""
    for racket in (RIGHT, LEFT):
        bodies[racket, X] = -MIRROR[racket] * uniform(stream, 6.0, 8.0)
        bodies[racket, Y], bodies[racket, VX], bodies[racket, VY] = RACKET_START_Y, 0.0, 0.0
    referee[TICKS] = 0
    frames.fill(0)
    observe(bodies, frames)


@helper
def observe(bodies: np.ndarray, frames: np.ndarray) -> None:
    """Drop each racket's oldest frame, and append the present one."""
    newest = FRAME * (STACK - 1)
    for racket in (RIGHT, LEFT):
        mirror = MIRROR[racket]
        x, y = mirror * bodies[racket, X], bodies[racket, Y]
        vx, vy = mirror * bodies[racket, VX], bodies[racket, VY]
        # Where the ball's velocity belongs, the build repeats the racket's.
        frame = (x, y, vx, vy, mirror * bodies[BALL, X], bodies[BALL, Y], vx, vy)
        for entry in range(newest):
            frames[racket, entry] = frames[racket, entry + FRAME]
        for entry in range(FRAME):
            frames[racket, newest + entry] = frame[entry]


# One tick


@compiled
def tick(
    bodies: np.ndarray,
    referee: np.ndarray,
    stream: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
) -> bool:
    """Play 0.02 s, add to the rewards, and say whether a point ended."""
    steer_rackets(bodies, actions)
    referee[TICKS] += 1
    limit_ball_speed(bodies)
    apply_gravity(bodies)
    contacts, in_gate = find_contacts(bodies), overlaps_gate(bodies)
    while_moving, afterwards = target_speeds(bodies, contacts)
    impulses = np.zeros(len(contacts))
    solve(bodies, contacts, while_moving, impulses)
    move(bodies)
    solve(bodies, contacts, afterwards, impulses)
    reward_crossing(referee, in_gate, rewards)
    point_over = end_point(bodies, referee, stream, contacts, rewards)
    note_hits(referee, contacts)
    return point_over


@helper
def steer_rackets(bodies: np.ndarray, actions: np.ndarray) -> None:
    for racket in (RIGHT, LEFT):
        mirror, run, jump = MIRROR[racket], actions[racket, 0], actions[racket, 1]
        if jump > 0.5 and bodies[racket, Y] < RACKET_START_Y:
            bodies[racket, VY] = JUMP_SPEED
        bodies[racket, VX] = RUN_SPEED * mirror * clamp(run, 1.0)
        if mirror * bodies[racket, X] > -NEAREST_TO_NET:
            bodies[racket, X] = -mirror * NEAREST_TO_NET


@helper
def limit_ball_speed(bodies: np.ndarray) -> None:
    bodies[BALL, VX] = clamp(bodies[BALL, VX], BALL_SPEED_LIMIT)
    bodies[BALL, VY] = clamp(bodies[BALL, VY], BALL_SPEED_LIMIT)


@helper
def apply_gravity(bodies: np.ndarray) -> None:
    for body in (RIGHT, LEFT, BALL):
        bodies[body, VY] -= GRAVITY * DT


@helper
def find_contacts(bodies: np.ndarray) -> list[Contact]:
    contacts = []
    for racket in (RIGHT, LEFT):
        gap, normal_x, normal_y = ball_against_racket(bodies, racket)
        if gap < CONTACT_GAP:
            contacts.append(Contact(BALL, racket, gap, normal_x, normal_y, NOBODY))
    for racket in (RIGHT, LEFT):
        gap = bodies[racket, Y] - REACH_BELOW - FLOOR_Y
        if gap < CONTACT_GAP:
            contacts.append(Contact(racket, SCENERY, gap, 0.0, 1.0, NOBODY))
        gap = MIRROR[racket] * bodies[racket, X] - REACH_BEHIND + WALL_X
        if gap < CONTACT_GAP:
            contacts.append(Contact(racket, SCENERY, gap, MIRROR[racket], 0.0, NOBODY))
    for x, y, half_width, half_height, owner in SCENERY_BOXES:
        gap, normal_x, normal_y = ball_against_box(
            bodies[BALL, X] - x, bodies[BALL, Y] - y, half_width, half_height
        )
        if gap < CONTACT_GAP:
            contacts.append(Contact(BALL, SCENERY, gap, normal_x, normal_y, owner))
    return contacts


@helper
def ball_against_racket(bodies: np.ndarray, racket: int) -> tuple[float, float, float]:
    """The gap and the normal, found on the racket's own axes: u out of its face, v along it."""
    mirror = MIRROR[racket]
    dx, dy = mirror * (bodies[BALL, X] - bodies[racket, X]), bodies[BALL, Y] - bodies[racket, Y]
    u, v = COS * dx + SIN * dy + RACKET_OFFSET, -SIN * dx + COS * dy
    gap, normal_u, normal_v = ball_against_box(u, v, RACKET_HALF_DEPTH, RACKET_HALF_LENGTH)
    return gap, mirror * (COS * normal_u - SIN * normal_v), SIN * normal_u + COS * normal_v


@helper
def ball_against_box(
    x: float, y: float, half_width: float, half_height: float
) -> tuple[float, float, float]:
    """The gap and the normal between a ball at (x, y) and a box around the origin."""
    beyond_x, beyond_y = x - clamp(x, half_width), y - clamp(y, half_height)
    distance = math.sqrt(beyond_x**2 + beyond_y**2)
    if distance > 0:
        return distance - BALL_RADIUS, beyond_x / distance, beyond_y / distance
    # The centre is inside the box, and leaves by the nearest face.
    depth_x, depth_y = half_width - abs(x), half_height - abs(y)
    if depth_x < depth_y:
        return -depth_x - BALL_RADIUS, math.copysign(1.0, x), 0.0
    return -depth_y - BALL_RADIUS, 0.0, math.copysign(1.0, y)


@helper
def overlaps_gate(bodies: np.ndarray) -> bool:
    x, y = bodies[BALL, X], bodies[BALL, Y]
    return x**2 + max(GATE_BOTTOM - y, y - GATE_TOP, 0.0) ** 2 <= BALL_RADIUS**2


@helper
def target_speeds(bodies: np.ndarray, contacts: list[Contact]) -> tuple[np.ndarray, np.ndarray]:
    """The least speed at which each pair must part: while the bodies move, and afterwards."""
    while_moving, afterwards = np.zeros(len(contacts)), np.zeros(len(contacts))
    for index, contact in enumerate(contacts):
        approach = -parting_speed(bodies, contact)
        if contact.first == BALL and approach > max(BOUNCE_THRESHOLD, contact.gap / DT):
            while_moving[index] = afterwards[index] = approach
        else:
            # An overlap is pushed apart, but the bodies do not keep the speed of that push.
            while_moving[index] = -PUSH_OUT * contact.gap / DT
            afterwards[index] = min(while_moving[index], 0.0)
    return while_moving, afterwards


@helper
def solve(
    bodies: np.ndarray, contacts: list[Contact], targets: np.ndarray, impulses: np.ndarray
) -> None:
    """Sequential impulses. A contact may take back what it has pushed, but never pulls."""
    for _ in range(SWEEPS):
        settled = True
        for index, contact in enumerate(contacts):
            first, second = INVERSE_MASS[contact.first], INVERSE_MASS[contact.second]
            shortfall = targets[index] - parting_speed(bodies, contact)
            impulse = max(shortfall / (first + second), -impulses[index])
            impulses[index] += impulse
            bodies[contact.first, VX] += impulse * first * contact.normal_x
            bodies[contact.first, VY] += impulse * first * contact.normal_y
            bodies[contact.second, VX] -= impulse * second * contact.normal_x
            bodies[contact.second, VY] -= impulse * second * contact.normal_y
            settled &= impulse == 0
        if settled:
            return


@helper
def parting_speed(bodies: np.ndarray, contact: Contact) -> float:
    vx = bodies[contact.first, VX] - bodies[contact.second, VX]
    vy = bodies[contact.first, VY] - bodies[contact.second, VY]
    return vx * contact.normal_x + vy * contact.normal_y


@helper
def move(bodies: np.ndarray) -> None:
    for body in (RIGHT, LEFT, BALL):
        bodies[body, X] += bodies[body, VX] * DT
        bodies[body, Y] += bodies[body, VY] * DT


@helper
def reward_crossing(referee: np.ndarray, in_gate: bool, rewards: np.ndarray) -> None:
    if referee[IN_GATE] and not in_gate:
        rewards[blamed(referee)] += CROSSING_REWARD
        referee[LAST_HITTER] = LEFT  # as in the build, whoever hit the ball
    referee[IN_GATE] = in_gate


@helper
def end_point(
    bodies: np.ndarray,
    referee: np.ndarray,
    stream: np.ndarray,
    contacts: list[Contact],
    rewards: np.ndarray,
) -> bool:
    point_over = False
    for contact in contacts:
        if contact.first == BALL and contact.second == SCENERY:
            loser = blamed(referee) if contact.floor_owner == NOBODY else contact.floor_owner
            rewards[loser] += LOSING_REWARD
            rewards[1 - loser] = 0
            serve(bodies, referee, stream)
            point_over = True
    return point_over


@helper
def note_hits(referee: np.ndarray, contacts: list[Contact]) -> None:
    for racket in (RIGHT, LEFT):
        touching = False
        for contact in contacts:
            touching |= contact.second == racket
        if touching and not referee[TOUCHING + racket]:
            referee[LAST_HITTER] = racket
        referee[TOUCHING + racket] = touching


@helper
def blamed(referee: np.ndarray) -> int:
    """The last hitter, or the right racket if nobody has hit since the serve."""
    return LEFT if referee[LAST_HITTER] == LEFT else RIGHT


@helper
def clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
