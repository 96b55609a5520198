"""Stable-Baselines3 and SBX, set up to play one of our presets. `speed.py` runs them.

Each library keeps its own loop, buffers and losses. What is here goes in through their hooks:
a `VecEnv`, a callback, action noise, and subclasses of policies and buffers.
"""
