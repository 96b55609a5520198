"""Banana from pixels: the same field and physics, seen through a camera in place of rays."""

import io
from typing import Any

import numpy as np
from PIL import Image

from unitysim.banana import Banana
from unitysim.simulator import Brain, Outcome
from unitysim.visual_banana.camera import SIZE, draw

JPEG: Any = frozendict(
    format="JPEG", quality=75, subsampling="4:2:0"
)  # as the build sends its frames


class VisualBanana(Banana):
    brains = (
        Brain("BananaBrain", 0, Banana.brains[0].action_size, discrete=True, camera=(SIZE, SIZE)),
    )
    most_copies = 10_000  # a step's pictures are then 200 MB
    state_arrays = (*Banana.state_arrays, "floor_is_lit")

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        super().__init__(copies, seed)
        self.floor_is_lit = np.zeros(1, bool)  # Unity works out its indirect light after start-up
        self.final_observations = np.zeros(self.observation_shape, np.uint8)

    def step(self, actions: np.ndarray) -> Outcome:
        actions = self.checked(actions)
        self.floor_is_lit[0] = True
        return super().step(actions)

    def seen(self, rays: np.ndarray) -> np.ndarray:
        pictures, self.jpegs = np.empty(self.observation_shape, np.uint8), []
        drawn = np.empty((SIZE, SIZE), np.uint32)
        for bodies, picture in zip(self.bodies, pictures, strict=True):
            draw(bodies, self.floor_is_lit.item(), drawn)
            file = io.BytesIO()
            Image.frombuffer("RGBX", (SIZE, SIZE), drawn, "raw", "RGBX", 0, 1).save(file, **JPEG)
            picture[:] = np.asarray(Image.open(file, formats=["JPEG"]))
            self.jpegs.append(file.getvalue())
        return pictures
