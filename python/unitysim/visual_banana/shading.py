"""The colour of a surface, by Unity's standard shader under one distant light."""

from typing import NamedTuple

import numpy as np

from unitysim.algebra import HALF, ONE, ORIGIN, TWO, ZERO, Real, Vector, add, dot, inline, scale


def _vector(x: float, y: float, z: float) -> Vector:
    return Real(x), Real(y), Real(z)


SKY = _vector(0.838235, 0.726697, 0.585532)
TO_LIGHT, LIGHT = _vector(0.5, 0.707107, -0.5), scale(Real(0.6), SKY)
AMBIENT, REFLECTED, SCATTERED = Real(0.536765), Real(0.220916), Real(0.779084)


class Surface(NamedTuple):
    albedo: Vector
    roughness: Real
    glow: Vector


FLOOR = Surface(_vector(1, 1, 1), ONE, ORIGIN)
WALL = Surface(_vector(0.741176, 0.741176, 0.752941), HALF, ORIGIN)
BLUE = Surface(_vector(0.178507, 0.158359, 0.742647), HALF, ORIGIN)
YELLOW = Surface(ORIGIN, ONE, _vector(251 / 255, 174 / 255, 34 / 255))
YELLOW_TIP = Surface(ORIGIN, ONE, _vector(191 / 255, 141 / 255, 69 / 255))


@inline
def unit(a: Vector) -> Vector:
    return scale(ONE / np.sqrt(dot(a, a)), a)


@inline
def grazing(cosine: Real) -> Real:
    """(1 - cos)^5, as in Schlick's approximation."""
    square = (ONE - cosine) * (ONE - cosine)
    return square * square * (ONE - cosine)


@inline
def shade(surface: Surface, normal: Vector, to_eye: Vector, ambient: Real) -> Vector:
    """Disney's diffuse term, and a GGX highlight."""
    halfway, q = unit(add(TO_LIGHT, to_eye)), surface.roughness * surface.roughness
    nl, nv = max(dot(normal, TO_LIGHT), ZERO), abs(dot(normal, to_eye))
    nh, lh = max(dot(normal, halfway), ZERO), dot(TO_LIGHT, halfway)
    retro = TWO * surface.roughness * lh * lh - HALF
    diffuse = nl * (ONE + retro * grazing(nl)) * (ONE + retro * grazing(nv))
    visible = HALF / (nl * (nv * (ONE - q) + q) + nv * (nl * (ONE - q) + q) + Real(1e-5))
    spread = q / (nh * nh * (q * q - ONE) + ONE)
    fresnel = REFLECTED + SCATTERED * grazing(lh)
    shine = nl * np.sqrt(max(visible * spread * spread, Real(1e-4))) * fresnel
    lit = scale(SCATTERED, add((ambient, ambient, ambient), scale(diffuse, LIGHT)))
    red, green, blue = surface.albedo
    return add(
        add(surface.glow, (red * lit[0], green * lit[1], blue * lit[2])), scale(shine, LIGHT)
    )
