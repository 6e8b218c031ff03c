"""Spoils a run of frames as blur, wall contact and bubbles do."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fly_throughs import Floats

SPELL = range(8, 16)


def blurred(frame: Floats, _: int) -> Floats:
    down, across = np.fft.fftfreq(frame.shape[0])[:, None], np.fft.rfftfreq(frame.shape[1])
    gain = np.exp(-2 * (np.pi * len(frame) / 40) ** 2 * (down**2 + across**2))[..., None]
    return np.fft.irfft2(np.fft.rfft2(frame, axes=(0, 1)) * gain, frame.shape[:2], axes=(0, 1))


def touching(frame: Floats, age: int) -> Floats:
    y, x = np.mgrid[: frame.shape[0], : frame.shape[1]] / len(frame)
    glow = np.exp(-((x - 0.4 - 0.02 * age) ** 2 + (y - 0.5) ** 2) / 0.3)
    return np.asarray(glow[..., None] * [250, 120, 100])


def bubbly(frame: Floats, age: int, count: int, clear: float, drift: float, scatter: float) -> Floats:
    """`clear` of the wall shows through. Speeds, common and individual, are in percent of the frame."""
    random = np.random.default_rng(3)
    y, x = np.mgrid[: frame.shape[0], : frame.shape[1]] * 100 / len(frame)
    picture = frame.copy()
    for _ in range(count):
        centre = random.uniform(-10, 110, 2) + age * (
            drift * np.array([0.8, 0.6]) + random.normal(0, scatter, 2)
        )
        radius = random.uniform(3, 10)
        box = np.ix_(np.abs(y[:, 0] - centre[1]) < 1.2 * radius, np.abs(x[0] - centre[0]) < 1.2 * radius)
        dx, dy = (x[box] - centre[0]) / radius, (y[box] - centre[1]) / radius
        out = np.hypot(dx, dy)[..., None]
        shine = (
            70 * np.exp(-(((out - 0.9) / 0.1) ** 2))
            + 150 * np.exp(-((dx + 0.3) ** 2 + dy**2) / 0.02)[..., None]
        )
        inside = clear * picture[box] + (1 - clear) * np.array([150, 120, 110]) + shine
        picture[box] += np.clip((1.05 - out) * 10, 0, 1) * (inside - picture[box])
    return picture


SPELLS: dict[str, Callable[[Floats, int], Floats]] = {
    "Blur": blurred,
    "Wall contact": touching,
    "A few bubbles that drift": partial(bubbly, count=20, clear=0.8, drift=1, scatter=0.3),
    "A few bubbles that stick to the lens": partial(bubbly, count=30, clear=0.5, drift=0, scatter=0),
    "Clear bubbles that slide as one": partial(bubbly, count=100, clear=0.9, drift=1, scatter=0),
    "Clear bubbles that stick to the lens": partial(bubbly, count=100, clear=0.9, drift=0, scatter=0),
    "Foam that slides as one": partial(bubbly, count=250, clear=0.3, drift=1.5, scatter=0),
    "Foam that seethes": partial(bubbly, count=250, clear=0.3, drift=0.5, scatter=0.3),
}


def spoilt(frames: NDArray[np.uint8], spell: str) -> NDArray[np.uint8]:
    random = np.random.default_rng(5)
    result = frames.copy()
    for age, number in enumerate(SPELL):
        picture = SPELLS[spell](frames[number].astype(float), age)
        result[number] = np.clip(picture + random.normal(0.5, 1, (*picture.shape[:2], 1)), 0, 255)
    return result
