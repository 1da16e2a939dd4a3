"""CPU time of the simulator, on one thread. Point PYTHONPATH at another release to time that."""

import time

import cv2
import numpy as np

from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject

CASES = {
    "Usual users, 10 s each": (3, 10, False, (346, 260)),
    "Wide users, 1.5 s each": (20, 1.5, True, (346, 260)),
    "Wide users at 640x480, 1.5 s each": (6, 1.5, True, (640, 480)),
}


def cpu_s_per_s(users: int, duration_s: float, wide: bool, size: tuple[int, int]) -> float:
    """CPU seconds for each simulated second, frames included."""
    start = time.process_time()
    for seed in range(users):
        targets = saccade_targets(np.random.default_rng(seed), duration_s)
        simulate(Subject.draw(seed, wide=wide, size=size), targets, duration_s, 0)
    return (time.process_time() - start) / (users * duration_s)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    cpu_s_per_s(1, 0.1, False, (346, 260))  # Compiles.
    for name, case in CASES.items():
        print(f"{name}: {cpu_s_per_s(*case):.3f} CPU s per simulated second")
