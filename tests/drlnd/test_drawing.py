import numpy as np
import pytest
from PIL import Image

import unitysim
from drlnd.tasks.drawing import Recording, banana, reacher, style, tennis
from drlnd.tasks.drawing.solids import Camera, Scene
from unitysim.banana import layout


def still(observations, **fields):
    observations = np.array([observations], np.float32)
    return Recording(observations, np.zeros(observations.shape[:2]), **fields)


def hanging_arm(goal, goal_speed=0.0):
    observation = np.zeros(33)
    observation[[1, 3, 14, 16]] = -4, 1, -10, 1
    observation[26:29], observation[32] = goal, goal_speed
    return observation


def colour_in_reacher(image, point):
    return image.getpixel(tuple(reacher.CAMERA.project(np.array(point))[:2].astype(int)))


def is_green(colour):
    red, green, blue = colour
    return green > max(red, blue)


def colour_in_flat(drawing, image, x, y):
    scale, (left, top) = drawing.PIXELS_PER_METRE, drawing.ORIGIN
    return image.getpixel((int(left + scale * x), int(top - scale * y)))


def test_nearer_things_look_larger():
    camera = Camera(origin=(100, 100), pixels_per_metre=10, distance=20, pitch=0)
    projected = camera.project(np.array([[1, 2, 0], [1, 2, -10]]))
    assert projected.tolist() == [[110, 80, 20, 10], [120, 60, 10, 20]]


@pytest.mark.parametrize(("depth", "tinted"), [(-6, False), (0, True), (6, True)])
def test_glass_tints_only_what_is_in_or_behind_it(depth, tinted):
    camera = Camera(origin=(50, 50), pixels_per_metre=10, distance=40, pitch=0)
    ball, glass = camera.project(np.array([[0, 0, depth], [0, 0, 0]]))
    scene = Scene(Image.new("RGB", (100, 100)))
    scene.capsule(ball, ball, 1, style.ORANGE)
    before = scene.image.getpixel((50, 50))
    scene.glass_ball(glass, 3, style.GREEN, haze=0.5)
    assert (scene.image.getpixel((50, 50)) != before) == tinted


def test_the_drawn_hand_is_in_the_goal_when_the_simulator_pays():
    simulator, random = unitysim.make("Reacher20", seed=0), np.random.default_rng(0)
    simulator.reset({"goal_size": 14})  # large enough for random arms to stay in
    paid = 0
    for _ in range(300):
        outcome = simulator.step(random.normal(size=(20, 4)).astype(np.float32))
        shoulder, elbow, hand, goal = reacher.joints_and_goals(outcome.observations).swapaxes(0, 1)
        assert np.linalg.norm(elbow - shoulder, axis=1) == pytest.approx(7, abs=0.3)
        assert np.linalg.norm(hand - elbow, axis=1) == pytest.approx(6, abs=0.3)
        inside = outcome.rewards > 0.035
        # The arm moves for one more tick after the last reward.
        assert np.all(np.linalg.norm(hand - goal, axis=1)[inside] < 1 + 7 + 0.7)
        assert np.all(np.linalg.norm(hand - goal, axis=1)[outcome.rewards == 0] > 1 + 7 - 0.7)
        paid += inside.sum()
    assert paid


@pytest.mark.parametrize(
    ("distance", "parameters", "lit"),
    [(3.4, {}, True), (3.6, {}, False), (3.6, {"goal_size": 6}, True)],
)
def test_the_goal_is_lit_while_the_hand_touches_it(distance, parameters, lit):
    goal = (distance, -13, 0)
    image = reacher.draw(still([hanging_arm(goal)], parameters=parameters), 0)
    assert is_green(colour_in_reacher(image, goal)) == lit
    red, green, blue = colour_in_reacher(image, (0, -13, 0))
    assert red > green > blue  # the orange hand


@pytest.mark.parametrize(("goal_size", "goal"), [(0, 8), (1000, 8), (5, 500), (5, -500)])
def test_the_arm_is_drawn_whatever_the_goal(goal_size, goal):
    image = reacher.draw(
        still([hanging_arm((goal, -1, 0))], parameters={"goal_size": goal_size}), 0
    )
    assert min(colour_in_reacher(image, (0, -4, 0))) > 100


def test_of_many_arms_the_one_with_a_middling_goal_is_shown_and_each_has_a_lamp():
    near, far = (3, -13, 0), (8, -1, 0)
    arms = [hanging_arm(far, 0.1), hanging_arm(far, -0.9), hanging_arm(near, 0.5)]

    def lamp_pixels(image):
        return np.all(np.asarray(image)[:60] == style.GREEN, axis=2).sum()

    image = reacher.draw(still(arms), 0)
    assert is_green(colour_in_reacher(image, near))
    assert lamp_pixels(reacher.draw(still(2 * arms), 0)) == 2 * lamp_pixels(image) > 0


def test_tennis_undoes_the_mirror_that_each_racket_sees():
    observations = unitysim.make("Tennis3", seed=0).reset().observations
    image = tennis.draw(still(observations), 0)
    # Seed 0 serves at x = -6.83, to rackets at 6.65 and -6.47.
    assert colour_in_flat(tennis, image, -6.83, 6) == style.YELLOW
    assert colour_in_flat(tennis, image, 6.65 + 0.06, -1.6) == style.ORANGE
    assert colour_in_flat(tennis, image, -6.47 - 0.06, -1.6) == style.BLUE


def test_rays_alone_point_along_their_bearings_in_the_colour_of_what_they_hit():
    rays = np.tile([0, 0, 0, 1.0, 0], (7, 1))
    rays[0], rays[1], rays[4] = (1, 0, 0, 0, 0.5), (0, 1, 0, 0, 0.8), (0, 0, 1, 0, 0.2)
    image = banana.draw(still([[*rays.flat, 0, 0]]), 0)
    assert colour_in_flat(banana, image, 23.5, 8.55 - 25) == style.YELLOW  # 25 m at 70° right
    assert colour_in_flat(banana, image, 0, 40 - 25) == style.TEXT
    assert colour_in_flat(banana, image, -7.07, 7.07 - 25) == style.BLUE  # 10 m at 45° left


def test_the_field_shows_the_agent_and_the_bananas_where_they_are():
    simulator = unitysim.make("Banana", seed=0)
    observations = simulator.reset().observations
    image = banana.draw(still(observations, snapshots=[simulator.snapshot()]), 0)
    assert colour_in_flat(banana, image, -36.4, 5.44) == style.ORANGE
    field = layout(simulator.snapshot())
    colours = {"yellow": style.YELLOW, "blue": style.BLUE}
    errors = [
        np.abs(np.subtract(colour_in_flat(banana, image, x, z), colours[name])).max()
        for x, z, name in zip(field.banana_x, field.banana_z, field.banana_colour, strict=True)
    ]
    assert np.mean(np.less(errors, 60)) > 0.9  # a few lie under others

    # A ray that hits a wall ends on it, which shows that rays turn with the agent.
    rays = observations[0, :35].reshape(7, 5)
    ray = rays[:, 1].argmax()
    assert rays[ray, 1]
    angle = np.radians(328 + (70, 0, -70, 45, -45, 20, -20)[ray])
    x, z = np.array([-36.4, 5.44]) + 50 * rays[ray, 4] * np.array([np.sin(angle), np.cos(angle)])
    assert max(abs(x), abs(z)) == pytest.approx(49, abs=0.01)
    assert colour_in_flat(banana, image, x, z) == style.TEXT
