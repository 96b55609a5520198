"""Drawing a field from its agent's eye: the floor and walls by column, then each banana in view."""

import math

import numpy as np

from unitysim.algebra import HALF, ONE, UNIT_Y, ZERO, Real, Vector, add, inline, scale
from unitysim.banana import (
    AGENT,
    BANANAS,
    COS,
    FLOOR_Y,
    SIN,
    WALL_DISTANCE,
    YELLOW_BANANAS,
    X,
    Y,
    Z,
    along_axes,
    offset,
    slab,
)
from unitysim.compiling import compiled, helper
from unitysim.visual_banana import fruit, shading
from unitysim.visual_banana.fruit import IS_TIP, NORMALS, POINTS, TRIANGLES
from unitysim.visual_banana.shading import AMBIENT, shade, unit

SIZE, MIDDLE = 84, 42  # pixels
EYE_HEIGHT, NEAREST, WALL_TOP = 1.0, 0.3, 5.0
FIELD_OF_VIEW = 40.0  # degrees, both ways
EDGE = math.tan(math.radians(FIELD_OF_VIEW / 2))
# How far to the right each column looks, for each metre ahead; and how far down each row does.
SLOPES = ((np.arange(SIZE) + 0.5) / MIDDLE - 1).astype(Real) * Real(EDGE)


@compiled
def draw(bodies: np.ndarray, floor_is_lit: bool, picture: np.ndarray) -> None:
    """One field into (SIZE, SIZE) words, each a pixel's four bytes: those can be made in bulk."""
    depths, corners = np.empty((SIZE, SIZE), Real), np.empty((len(POINTS), 3))
    draw_room(bodies, AMBIENT if floor_is_lit else ZERO, picture, depths)
    for banana in range(BANANAS):
        x, _, z = offset(bodies, banana)
        right, ahead = along_axes(x, z, bodies[AGENT, SIN], bodies[AGENT, COS])
        if abs(right) - EDGE * ahead < fruit.REACH * math.hypot(1, EDGE):
            project(bodies, banana, corners)
            for triangle in range(len(TRIANGLES)):
                draw_triangle(bodies, banana, triangle, corners, picture, depths)


@inline
def heading_of(bodies: np.ndarray) -> tuple[Real, Real]:
    return Real(bodies[AGENT, SIN]), Real(bodies[AGENT, COS])


@inline
def to_eye(heading: tuple[Real, Real], row: int, column: int) -> Vector:
    (sin, cos), right = heading, SLOPES[column]
    return unit((-sin - right * cos, SLOPES[row], right * sin - cos))


@inline
def paint(picture: np.ndarray, row: int, column: int, colour: Vector) -> None:
    picture[row, column] = (
        255 << 24 | level(colour[2]) << 16 | level(colour[1]) << 8 | level(colour[0])
    )


@inline
def level(share: Real) -> np.int32:
    return np.int32(min(share, ONE) * Real(255) + HALF)


@helper
def draw_room(
    bodies: np.ndarray, floor_ambient: Real, picture: np.ndarray, depths: np.ndarray
) -> None:
    eye, heading = bodies[AGENT, Y] + EYE_HEIGHT, heading_of(bodies)
    sin, cos = heading
    for row in range(SIZE):  # the sky and the floor, as if there were no walls
        if row < MIDDLE:
            depths[row] = np.inf
            for column in range(SIZE):
                paint(picture, row, column, shading.SKY)
        else:
            depths[row] = (eye - FLOOR_Y) / SLOPES[row]
            for column in range(SIZE):
                colour = shade(shading.FLOOR, UNIT_Y, to_eye(heading, row, column), floor_ambient)
                paint(picture, row, column, colour)

    for column in range(SIZE):
        east, north = sin + SLOPES[column] * cos, cos - SLOPES[column] * sin
        _, to_x = slab(bodies[AGENT, X], east, WALL_DISTANCE)
        _, to_z = slab(bodies[AGENT, Z], north, WALL_DISTANCE)
        depth = min(to_x, to_z)
        normal = (
            (Real(-np.sign(east)), ZERO, ZERO)
            if to_x < to_z
            else (ZERO, ZERO, Real(-np.sign(north)))
        )
        for row in range(SIZE):
            if FLOOR_Y < eye - SLOPES[row] * depth <= WALL_TOP:
                colour = shade(shading.WALL, normal, to_eye(heading, row, column), AMBIENT)
                paint(picture, row, column, colour)
                depths[row, column] = depth


@inline
def in_world(bodies: np.ndarray, banana: int, vectors: np.ndarray, index: int) -> Vector:
    x, z = along_axes(
        vectors[index, X], vectors[index, Z], -bodies[banana, SIN], bodies[banana, COS]
    )
    return Real(x), Real(vectors[index, Y]), Real(z)


@helper
def project(bodies: np.ndarray, banana: int, corners: np.ndarray) -> None:
    """Each point of a banana as its column, its row, and one over its depth."""
    x, y, z = offset(bodies, banana)
    for point in range(len(POINTS)):
        east, up, north = in_world(bodies, banana, POINTS, point)
        right, ahead = along_axes(x + east, z + north, bodies[AGENT, SIN], bodies[AGENT, COS])
        nearness = 1 / ahead if ahead > NEAREST else 0.0
        pixels, down = MIDDLE * nearness / EDGE, EYE_HEIGHT + fruit.ORIGIN_DROP - y - up
        corners[point, 0] = MIDDLE - 0.5 + pixels * right
        corners[point, 1], corners[point, 2] = MIDDLE - 0.5 + pixels * down, nearness


@inline
def draw_triangle(
    bodies: np.ndarray,
    banana: int,
    triangle: int,
    corners: np.ndarray,
    picture: np.ndarray,
    depths: np.ndarray,
) -> None:
    a, b, c = TRIANGLES[triangle, 0], TRIANGLES[triangle, 1], TRIANGLES[triangle, 2]
    ax, bx, cx = corners[a, 0], corners[b, 0], corners[c, 0]
    ay, by, cy = corners[a, 1], corners[b, 1], corners[c, 1]
    area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
    if area <= 0 or not min(
        corners[a, 2], corners[b, 2], corners[c, 2]
    ):  # turned away, or too near
        return
    surface = shading.YELLOW_TIP if IS_TIP[triangle] else shading.YELLOW
    surface = surface if banana < YELLOW_BANANAS else shading.BLUE
    for row in pixels_between(min(ay, by, cy), max(ay, by, cy)):
        for column in pixels_between(min(ax, bx, cx), max(ax, bx, cx)):
            # Each corner's share of this pixel, weighted by its nearness, for the perspective.
            of_a = ((bx - column) * (cy - row) - (by - row) * (cx - column)) * corners[a, 2]
            of_b = ((cx - column) * (ay - row) - (cy - row) * (ax - column)) * corners[b, 2]
            of_c = ((ax - column) * (by - row) - (ay - row) * (bx - column)) * corners[c, 2]
            if min(of_a, of_b, of_c) >= 0 and area < depths[row, column] * (of_a + of_b + of_c):
                depths[row, column], normal = area / (of_a + of_b + of_c), (ZERO, ZERO, ZERO)
                for corner, share in ((a, of_a), (b, of_b), (c, of_c)):
                    part = in_world(bodies, banana, NORMALS, corner)
                    normal = add(normal, scale(Real(share / area), part))
                colour = shade(
                    surface, unit(normal), to_eye(heading_of(bodies), row, column), AMBIENT
                )
                paint(picture, row, column, colour)


@inline
def pixels_between(low: float, high: float) -> range:
    return range(max(math.ceil(low), 0), min(math.floor(high) + 1, SIZE))
