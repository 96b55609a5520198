"""Stable-Baselines3 and SBX, set up to play one of our presets. `speed.py` runs them.

Each library keeps its own loop, buffers and losses. What is here goes in through their hooks:
a `VecEnv`, a callback, action noise, and subclasses of policies and buffers.

They run on Python 3.14, because SBX's dependencies have no build for 3.15. Of drlnd they need only
the tasks, the views and fast acting, so its front, which is written in 3.15, is passed over.
"""

import builtins
import sys
from pathlib import Path
from types import ModuleType

sys.modules["drlnd"] = ModuleType("drlnd")
sys.modules["drlnd"].__path__ = [str(Path(__file__).parents[2] / "python" / "drlnd")]
vars(builtins).setdefault("frozendict", dict)
