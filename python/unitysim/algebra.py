"""Vectors, quaternions and 4x4 matrices as tuples of float32, which live in registers.

Only +, -, *, / and the square root are used, each rounded on its own, so the results do not
depend on a maths library or on the width of the CPU's vectors.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

Real: Any = np.float32  # most of what follows serves as well for float64, and for lanes
Vector = tuple[Real, Real, Real]
Vector4 = tuple[Real, Real, Real, Real]
Quaternion = Vector4  # x, y, z, w
Matrix = tuple[Vector4, Vector4, Vector4, Vector4]  # columns

# A plain 1 or 0.5 would turn the arithmetic around it into float64.
ZERO, HALF, ONE, TWO = Real(0), Real(0.5), Real(1), Real(2)
UNIT_X, UNIT_Y, UNIT_Z = (ONE, ZERO, ZERO), (ZERO, ONE, ZERO), (ZERO, ZERO, ONE)
ORIGIN = (ZERO, ZERO, ZERO)

# The compiler vectorises a loop only if no call and no check for division by zero is left in it.
# The two fastmath flags let it drop products with a constant zero; they change no rounding.
inline = register_jitable(
    forceinline=True, error_model="numpy", fastmath={"nnan", "nsz"}, no_cfunc_wrapper=True
)


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(factor: Real, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inline
def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def join(a: Vector, last: Real) -> Vector4:
    return a[0], a[1], a[2], last


@inline
def add4(a: Vector4, b: Vector4) -> Vector4:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@inline
def scale4(factor: Real, a: Vector4) -> Vector4:
    return factor * a[0], factor * a[1], factor * a[2], factor * a[3]


@inline
def dot4(a: Vector4, b: Vector4) -> Real:
    return dot(a[:3], b[:3]) + a[3] * b[3]


@inline
def apply(m: Matrix, a: Vector4) -> Vector4:
    return add4(
        add4(scale4(a[0], m[0]), scale4(a[1], m[1])), add4(scale4(a[2], m[2]), scale4(a[3], m[3]))
    )


@inline
def add_matrices(m: Matrix, n: Matrix) -> Matrix:
    return add4(m[0], n[0]), add4(m[1], n[1]), add4(m[2], n[2]), add4(m[3], n[3])


@inline
def multiply(m: Matrix, n: Matrix) -> Matrix:
    return apply(m, n[0]), apply(m, n[1]), apply(m, n[2]), apply(m, n[3])


@inline
def transpose(m: Matrix) -> Matrix:
    a, b, c, d = m
    return (
        (a[0], b[0], c[0], d[0]),
        (a[1], b[1], c[1], d[1]),
        (a[2], b[2], c[2], d[2]),
        (a[3], b[3], c[3], d[3]),
    )


@inline
def invert(m: Matrix) -> Matrix:
    """Cramer's rule, with the 2x2 minors of the first and last two columns as four vectors."""
    a, b, c, d = m[0][:3], m[1][:3], m[2][:3], m[3][:3]
    x, y, z, w = m[0][3], m[1][3], m[2][3], m[3][3]
    s, t = cross(a, b), cross(c, d)
    u, v = subtract(scale(y, a), scale(x, b)), subtract(scale(w, c), scale(z, d))
    factor = ONE / (dot(s, v) + dot(t, u))
    rows = (
        scale4(factor, join(add(cross(b, v), scale(y, t)), -dot(b, t))),
        scale4(factor, join(subtract(cross(v, a), scale(x, t)), dot(a, t))),
        scale4(factor, join(add(cross(d, u), scale(w, s)), -dot(d, s))),
        scale4(factor, join(subtract(cross(u, c), scale(z, s)), dot(c, s))),
    )
    return transpose(rows)


@inline
def sinc_and_cosine(square: Real) -> tuple[Real, Real]:
    """sin(x)/x and cos(x) from x², by Taylor's series: exact to float32 for |x| < 0.8."""
    sinc = ONE - square * Real(1 / 42) * (ONE - square * Real(1 / 72))
    sinc = ONE - square * Real(1 / 6) * (ONE - square * Real(1 / 20) * sinc)
    cosine = ONE - square * Real(1 / 30) * (ONE - square * Real(1 / 56))
    cosine = ONE - square * HALF * (ONE - square * Real(1 / 12) * cosine)
    return sinc, cosine


@inline
def sine_and_cosine(radians: Real) -> tuple[Real, Real]:
    """For any angle: the series on an eighth of what whole turns leave, doubled in float64."""
    eighth = (radians - 2 * np.pi * np.rint(radians * (0.5 / np.pi))) / 8
    sinc, cosine = sinc_and_cosine(eighth * eighth)
    sine = eighth * sinc
    for _ in range(3):
        sine, cosine = 2 * sine * cosine, cosine * cosine - sine * sine
    return Real(sine), Real(cosine)


@inline
def axes(rotation: Quaternion) -> tuple[Vector, Vector, Vector]:
    """A body's own X, Y and Z in the world: the columns of its rotation matrix."""
    x, y, z, w = rotation
    return (
        (ONE - TWO * (y * y + z * z), TWO * (x * y + z * w), TWO * (x * z - y * w)),
        (TWO * (x * y - z * w), ONE - TWO * (x * x + z * z), TWO * (y * z + x * w)),
        (TWO * (x * z + y * w), TWO * (y * z - x * w), ONE - TWO * (x * x + y * y)),
    )


@inline
def conjugate(rotation: Quaternion) -> Quaternion:
    return -rotation[0], -rotation[1], -rotation[2], rotation[3]


@inline
def product(p: Quaternion, q: Quaternion) -> Quaternion:
    """Hamilton's: the rotation q, followed by p."""
    vector = add(add(scale(q[3], p[:3]), cross(p[:3], q[:3])), scale(p[3], q[:3]))
    return join(vector, p[3] * q[3] - dot(p[:3], q[:3]))


@inline
def rotate(rotation: Quaternion, a: Vector) -> Vector:
    twice = scale(TWO, cross(rotation[:3], a))
    return add(add(a, scale(rotation[3], twice)), cross(rotation[:3], twice))


@inline
def turn(rotation: Quaternion, angle: Vector) -> Quaternion:
    """`rotation`, followed by a turn of |angle| radians about `angle`."""
    half = scale(HALF, angle)
    sinc, cosine = sinc_and_cosine(dot(half, half))
    turned = product(join(scale(sinc, half), cosine), rotation)
    return scale4(ONE / np.sqrt(dot4(turned, turned)), turned)


@inline
def inverse_inertia(inertia: tuple[Real, Real], long_axis: Vector, torque: Vector) -> Vector:
    """The change of spin that a torque makes. The inertia is (across, along) the long axis."""
    across, lengthwise = ONE / inertia[0], ONE / inertia[1]
    twist = (lengthwise - across) * dot(long_axis, torque)
    return add(scale(across, torque), scale(twist, long_axis))


@inline
def capped(a: Vector, longest: Real) -> Vector:
    return scale(longest / max(np.sqrt(dot(a, a)), longest), a)
