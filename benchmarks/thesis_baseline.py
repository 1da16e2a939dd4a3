"""The thesis's tracker as its text describes it: PyTorch eager, and an updater in NumPy.

This is the baseline of the benchmarks, and the updater is the oracle of the compiled one's tests.
It is given our compiled SITS, so it is if anything quicker than the original.
"""

import math

import numpy as np
import torch

from evpupil import Ellipse
from evpupil.learning.export import load_weights
from evpupil.learning.settings import PupilUNetSettings
from evpupil.learning.thesis.pupil_unet import PupilUNet
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import ThesisTrackerSettings

NEWTON_STEPS, NEWTON_TOLERANCE = 10, 1e-4


class EagerModel:
    """Stands in for `Model`, running an exported PupilUNet in PyTorch."""

    def __init__(self, path):
        self.metadata = Model(path, "pupil_unet").metadata
        trained = self.metadata["settings"]
        settings = PupilUNetSettings(simam=trained["simam"], simam_lambda=trained["simam_lambda"])
        self.network = PupilUNet(settings).eval()
        load_weights(self.network, path)

    @torch.inference_mode()
    def run(self, surfaces):
        return [self.network(torch.from_numpy(surfaces)).numpy()]


def numpy_update(template, x, y, settings):
    """Equations 3.3 to 3.6, vectorised over the candidates. Returns what `update` does."""
    angle = math.radians(template.angle_deg)
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    axes = np.array([template.major_px, template.minor_px]) / 2
    points = (np.column_stack([x, y]) - np.array(template[:2])) @ rotation
    squared = ((points / axes) ** 2).sum(1)
    points = points[(squared >= settings.ring_inner**2) & (squared <= settings.ring_outer**2)]
    if len(points) < settings.min_candidates:
        return template, math.nan
    translation = np.zeros(2)
    for _ in range(settings.max_iterations):
        moved = points + translation
        step = (_nearest_points(moved, *axes) - moved).mean(0)
        translation += step
        if np.hypot(*step) < settings.tolerance_px:
            break
    score = 1 - np.abs(np.hypot(*((points + translation) / axes).T) - 1).mean()
    return Ellipse(*(template[:2] - rotation @ translation), *template[2:]), score


def track_as_thesis(events, model):
    """Each accepted (t_us, Ellipse) of a whole recording, with an `EagerModel`."""
    detector, settings = ThesisDetector(model), ThesisTrackerSettings()
    found, template, start = [], None, 0
    while True:
        stop = start + (settings.update_events if template else detector.sits.window_events)
        if stop > len(events):
            return found
        part, start = events[start:stop], stop
        if template:
            moved, score = numpy_update(template, part.x, part.y, settings)
            template = moved if score >= settings.min_score else None
        else:
            template = detector.detect(part)
        if template:
            found.append((int(part.t_us[-1]), template))


def _nearest_points(points, a, b):
    """By Newton's method on each point's phase, for as long as that point needs."""
    u, v = points.T
    phase, active = np.arctan2(a * v, b * u), np.ones(len(points), bool)
    for _ in range(NEWTON_STEPS):
        cos, sin = np.cos(phase[active]), np.sin(phase[active])
        off_u, off_v = u[active] - a * cos, v[active] - b * sin
        speed = (a * sin) ** 2 + (b * cos) ** 2
        curvature = np.maximum(speed + off_u * a * cos + off_v * b * sin, speed / 2)
        turn = (off_v * b * cos - off_u * a * sin) / curvature
        phase[active] += turn
        active[active] = np.abs(turn) > NEWTON_TOLERANCE
        if not active.any():
            break
    return np.column_stack([a * np.cos(phase), b * np.sin(phase)])
