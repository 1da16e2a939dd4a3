"""An event sensor: pictures in, events out."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.events import Events
from evpupil.simulation.traits import LAG_GREY, Sensor
from evpupil.simulation.vectors import ONE, Image, f32, span, vectorised

_MOST_PER_STEP = 12
"""A pixel's refractory period, as the most events that it gives between two pictures."""
_STEPS_PER_FLICKER = 6
_TIME_SHIFT = 25
"""An event is one integer (time from the start, 24 bits of pixel, polarity), which sorts fast."""


def sense(
    sensor: Sensor, pictures: Iterable[tuple[int, Image]], rng: np.random.Generator
) -> Events:
    """The events that a sequence of (time in microseconds, grey levels) causes, noise included.

    Each pixel follows log brightness with a lag that grows in the dark, and fires whenever that
    has moved by its own threshold. Brightness changes linearly between pictures.
    """
    stream = _flickering(sensor, pictures) if sensor.flicker else iter(pictures)
    start_us, first = next(stream)
    height, width = first.shape
    level = np.log(first.ravel() + f32(sensor.dark_grey))
    spread = np.exp(f32(sensor.mismatch) * rng.standard_normal((2, level.size), f32))
    off, on = spread * f32([[sensor.off_threshold], [sensor.on_threshold]])
    # The scene moved before the recording began, so pixels start anywhere between two events.
    side, share = rng.random((2, level.size), f32)
    reference = level - 0.8 * (1 - np.sqrt(share)) * np.where(side * (on + off) < on, on, -off)
    light, after = np.empty((2, level.size), f32)
    due = np.zeros(-(-level.size // 8) * 8, np.uint8)
    fired = np.empty(_MOST_PER_STEP * level.size, np.int64)
    packets, then = [], 0
    for t_us, picture in stream:
        now = t_us - start_us
        np.log(np.add(picture.ravel(), f32(sensor.dark_grey), out=light), out=after)
        rate = f32((now - then) / (1000 * sensor.lag_ms * LAG_GREY))
        _follow(level, after, light, rate, reference, on, off, due)
        count = _fire(level, after, reference, on, off, due, then, now, fired)
        packets.append(fired[:count].copy())
        level, after, then = after, level, now
    packets.append(_noise(sensor, first.ravel(), then, rng))
    codes = np.concatenate(packets)
    if sensor.jitter_ms:
        codes += (
            rng.exponential(1000 * sensor.jitter_ms, len(codes)).astype(np.int64) << _TIME_SHIFT
        )
    if sensor.repeats > 1:
        codes = (
            codes[:, None] + (sensor.repeat_us * np.arange(sensor.repeats) << _TIME_SHIFT)
        ).ravel()
    codes.sort()
    codes = codes[: np.searchsorted(codes, then + 1 << _TIME_SHIFT)]
    y, x = np.divmod(codes.astype(np.uint32) % 2**_TIME_SHIFT // 2, np.uint32(width))
    ticks = (codes >> _TIME_SHIFT) // sensor.tick_us
    polarity = codes.astype(np.uint8) % 2 != sensor.inverted
    return Events(start_us + ticks * sensor.tick_us, x, y, polarity, width, height)


def _flickering(
    sensor: Sensor, pictures: Iterable[tuple[int, Image]]
) -> Iterator[tuple[int, Image]]:
    """The pictures under a mains lamp, with enough in between to follow its wave."""
    for index, ((then, before), (now, after)) in enumerate(pairwise(pictures)):
        steps = max(math.ceil((now - then) / 1e6 * sensor.flicker_hz * _STEPS_PER_FLICKER), 1)
        change = after - before
        for step in range(index > 0, steps + 1):
            t_us = then + (now - then) * step // steps
            gain = math.exp(sensor.flicker * math.sin(math.tau * sensor.flicker_hz * t_us / 1e6))
            yield t_us, (before + step / steps * change) * gain


@vectorised
def _follow(
    before: Image,
    after: Image,
    light: Image,
    rate: Any,
    reference: Image,
    on: Image,
    off: Image,
    due: NDArray[np.uint8],
) -> None:
    """Hold the log brightness `after` back by the lag, and mark the pixels that are due to fire."""
    for pixel in span(0, len(after)):
        lags = rate * light[pixel]
        growth = ONE + lags * (ONE + lags * (f32(1 / 2) + lags * f32(1 / 5)))  # About exp(lags).
        after[pixel] -= (after[pixel] - before[pixel]) / growth
        change = after[pixel] - reference[pixel]
        due[pixel] = (change >= on[pixel]) | (change <= -off[pixel])


@vectorised
def _fire(
    before: Image,
    after: Image,
    reference: Image,
    on: Image,
    off: Image,
    due: NDArray[np.uint8],
    then: int,
    now: int,
    fired: NDArray[np.int64],
) -> int:
    """Write each threshold crossing to `fired`, and return their number."""
    count = 0
    for block, any_due in enumerate(due.view(np.uint64)):  # Few fire: skip eight at a time.
        if not any_due:
            continue
        for pixel in range(8 * block, 8 * block + 8):
            if not due[pixel]:
                continue
            change = after[pixel] - reference[pixel]
            step = on[pixel] if change > 0 else -off[pixel]
            crossings = int(change / step)
            slope = after[pixel] - before[pixel]
            for k in range(1, min(crossings, _MOST_PER_STEP) + 1):
                share = (reference[pixel] + k * step - before[pixel]) / slope if slope else 1.0
                t_us = then + int(min(max(share, 0.0), 1.0) * (now - then))
                fired[count] = t_us << _TIME_SHIFT | pixel << 1 | (change > 0)
                count += 1
            reference[pixel] += crossings * step
    return count


def _noise(
    sensor: Sensor, grey: Image, duration_us: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Background events, more of them in the dark or in the light, and those of hot pixels."""
    log_rates = rng.standard_normal(grey.size, f32) + rng.uniform(-0.7, 0.7) * np.log(grey + 10)
    odds = np.cumsum(np.exp(log_rates), dtype=float)
    count = rng.poisson(sensor.noise_per_s * duration_us / 1e6)
    background = np.searchsorted(odds, np.sort(rng.random(count)) * odds[-1])
    hot = rng.lognormal(0, 1.5, sensor.hot_pixels)
    counts = rng.poisson(sensor.hot_per_s * hot / hot.sum() * duration_us / 1e6)
    pixel = np.r_[background, np.repeat(rng.choice(grey.size, len(hot)), counts)]
    t_us = rng.integers(0, duration_us, len(pixel), endpoint=True)
    return t_us << _TIME_SHIFT | pixel << 1 | (rng.random(len(pixel)) < sensor.noise_on_share)
