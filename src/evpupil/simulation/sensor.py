"""An event sensor: pictures in, events out."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.events import Events
from evpupil.simulation.subject import Sensor
from evpupil.simulation.textures import Image

_MOST_PER_STEP = 12
"""A pixel's refractory period, as the most events that it gives between two pictures."""


def sense(
    sensor: Sensor, pictures: Iterable[tuple[int, Image]], rng: np.random.Generator
) -> Events:
    """The events that a sequence of (time in microseconds, grey levels) causes, noise included.

    Each pixel follows log brightness with a lag that grows in the dark, and fires whenever that
    has moved by its own threshold. Brightness changes linearly between pictures.
    """
    stream = iter(pictures)
    start_us, first = next(stream)
    height, width = first.shape
    level = np.log(first + np.float32(sensor.dark_grey)).ravel()
    spread = rng.lognormal(0, sensor.mismatch, (2, level.size))
    off, on = (spread * [[sensor.off_threshold], [sensor.on_threshold]]).astype(np.float32)
    # The scene moved before the recording began, so pixels start anywhere between two events.
    reference = level - (0.8 * rng.triangular(-off, 0, on)).astype(np.float32)
    fired = np.empty((_MOST_PER_STEP * level.size, 3), np.int64)
    packets, then = [], start_us
    for now, picture in stream:
        light = (picture + np.float32(sensor.dark_grey)).ravel()
        pace = np.float32((now - then) / (1000 * sensor.lag_ms * 40))  # `lag_ms` holds at grey 40.
        after = level + (np.log(light) - level) * (1 - np.exp(-pace * light))
        packets.append(fired[: _fire(level, after, reference, on, off, then, now, fired)].copy())
        level, then = after, now
    packets.append(_noise(sensor, first.ravel(), start_us, then, rng))
    t_us, pixel, polarity = np.concatenate(packets).T
    order = np.argsort(t_us, kind="stable")
    y, x = np.divmod(pixel[order], width)
    return Events(t_us[order], x, y, polarity[order], width, height)


@compiled()
def _fire(
    before: Image,
    after: Image,
    reference: Image,
    on: Image,
    off: Image,
    then: int,
    now: int,
    fired: NDArray[np.int64],
) -> int:
    """Write (time, pixel, polarity) of each threshold crossing to `fired`; return their number."""
    count = 0
    for pixel in range(len(after)):
        change = after[pixel] - reference[pixel]
        if -off[pixel] < change < on[pixel]:
            continue
        step = on[pixel] if change > 0 else -off[pixel]
        crossings = int(change / step)
        slope = after[pixel] - before[pixel]
        for k in range(1, min(crossings, _MOST_PER_STEP) + 1):
            share = (reference[pixel] + k * step - before[pixel]) / slope if slope else 1.0
            fired[count, 0] = then + int(min(max(share, 0.0), 1.0) * (now - then))
            fired[count, 1], fired[count, 2] = pixel, change > 0
            count += 1
        reference[pixel] += crossings * step
    return count


def _noise(
    sensor: Sensor, grey: Image, start_us: int, stop_us: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Background events, more of them in the dark or in the light, and those of hot pixels."""
    rates = rng.lognormal(0, 1, grey.size) * (grey + 10.0) ** rng.uniform(-0.7, 0.7)
    rates *= sensor.noise_per_s / rates.sum()
    hot = rng.lognormal(0, 1.5, sensor.hot_pixels)
    rates[rng.choice(grey.size, len(hot))] += sensor.hot_per_s * hot / hot.sum()
    pixel = np.repeat(np.arange(grey.size), rng.poisson(rates * (stop_us - start_us) / 1e6))
    t_us = rng.integers(start_us, stop_us, len(pixel), endpoint=True)
    return np.column_stack([t_us, pixel, rng.random(len(pixel)) < sensor.noise_on_share])
