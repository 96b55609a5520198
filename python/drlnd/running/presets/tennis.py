"""tennis presets."""

from drlnd.running.presets.preset import Preset

PRESETS: dict[str, Preset] = {}
