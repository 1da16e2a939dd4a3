"""Who is simulated, and through which camera."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from evpupil.simulation.rigs import Rig, between, draw_rig, draw_traits
from evpupil.simulation.traits import LAG_GREY, Anatomy, Camera, Habits, Lighting, Sensor


@dataclass(frozen=True)
class Subject:
    """One eye in front of one camera. `seed` also fixes its textures."""

    seed: int
    anatomy: Anatomy
    habits: Habits
    camera: Camera
    sensor: Sensor
    lighting: Lighting

    @classmethod
    def draw(
        cls,
        seed: int,
        side: str = "left",
        wide: bool | Rig = False,
        size: tuple[int, int] = (346, 260),
    ) -> Subject:
        """A random user of EV-Eye's headset, or with `wide`, of any near-eye rig.

        Args:
            seed: The same seed gives the same person.
            side: Which eye; the right one's geometry mirrors the left's.
            wide: Draw from all rigs, or from one kind: "infrared", "visible" (light), "steep" or
                "close". Any may be turned, and have a slow, noisy or inverted sensor.
            size: The sensor's width and height. The eye fills the same share of any size.
        """
        rng = np.random.default_rng(seed)
        mirror = {"left": 1, "right": -1}[side]
        zoom = math.sqrt(size[0] * size[1] / (346 * 260))

        def pick(usual: tuple[float, float], widest: tuple[float, float] | None = None) -> float:
            """Half of a wide subject's values come from the wide range, so extremes mix."""
            return between(rng, *(widest if wide and widest and rng.random() < 0.5 else usual))

        pupil_grey, iris_grey = pick((4, 9)), pick((28, 55), (16, 80))
        threshold = pick((0.15, 0.25), (0.14, 0.45))
        anatomy = Anatomy(
            pupil_radius_mm=pick((1.8, 3.1), (1.3, 3.8)),
            iris_radius_mm=pick((5.5, 6.2)),
            limbus_mm=pick((0.6, 1.3), (0.25, 2)),
            half_width_mm=pick((13, 16), (12, 19)),
            upper_lid_mm=pick((3.8, 6), (2.2, 7)),
            lower_lid_mm=pick((4.5, 6), (3, 7.5)),
            lid_bend_mm=pick((0, 4), (-2, 9)),
            lid_skew=mirror * pick((-0.3, 0.1), (-0.5, 0.5)),
            lid_shift_mm=mirror * pick((-1, 3), (-7, 7)),
            lash_mm=pick((3.5, 6.5), (2, 9)),
            lash_lift=pick((0.4, 1), (-0.4, 1)),
            lash_root_mm=pick((0.5, 1.8), (0.2, 3)),
            lash_darkness=pick((0.45, 0.85), (0.2, 0.98)),
            pupil_grey=pupil_grey,
            iris_grey=iris_grey,
            sclera_grey=max(pick((55, 90), (35, 150)), 1.1 * iris_grey),
            skin_grey=pick((70, 120), (30, 170)),
            texture=pick((0.7, 1.3), (0.3, 2.2)),
        )
        habits = Habits(
            kappa_deg=(mirror * pick((2, 6)), pick((-2, 2))),
            reaction_ms=pick((170, 240)),
            saccade_slowness=pick((0.9, 1.15), (0.75, 1.6)),
            blinks_per_s=pick((0.15, 0.35), (0.2, 0.9)),
            blink_shift_deg=pick((1, 3), (1, 8)),
            lid_tremor_mm=pick((0.04, 0.1), (0.01, 0.3)),
            slip_mm=pick((0.02, 0.04), (0.005, 0.4)),
            pupil_unrest=pick((0.04, 0.08), (0.02, 0.16)),
        )
        camera = Camera(
            width=size[0],
            height=size[1],
            px_per_mm=zoom * pick((6.2, 7.6), (4.8, 13)),
            centre_px=(
                size[0] * (0.5 + mirror * pick((-0.1, 0.1), (-0.22, 0.22))),
                size[1] * pick((0.38, 0.56), (0.25, 0.72)),
            ),
            yaw_deg=mirror * pick((0, 25), (-35, 35)),
            pitch_deg=pick((-40, -24), (-45, 10)),
            roll_deg=mirror * pick((-8, 8), (-25, 25)),
            blur_px=zoom * pick((0.45, 0.8), (0.4, 2.2)),
            glints=int(pick((4, 8), (0, 4))),
            glint_mm=pick((0.07, 0.12), (0.06, 0.6)),
            glint_flicker=pick((0.03, 0.15), (0.01, 0.4)),
            glasses=not wide or rng.random() < 0.3,
        )
        sensor = Sensor(
            on_threshold=threshold,
            off_threshold=threshold * pick((0.85, 1.2), (0.6, 1.7)),
            mismatch=pick((0.12, 0.2), (0.08, 0.45)),
            dark_grey=pick((2, 5), (1, 12)),
            lag_ms=pick((1, 3), (0.3, 15)),
            noise_per_s=pick((800, 2_500), (200, 30_000)),
            noise_on_share=pick((0.55, 0.8), (0.2, 0.95)),
            hot_pixels=int(pick((2, 6), (0, 80))),
            hot_per_s=pick((9_000, 19_000), (100, 30_000)),
        )
        lighting = Lighting(
            unevenness=pick((0.08, 0.2), (0.2, 0.8)),
            shadow=pick((0.25, 0.45), (0.3, 0.9)),
            shadow_mm=pick((1.5, 2.5), (1, 6)),
            glint_spread_mm=pick((2, 2.4), (1.5, 6)),
        )
        subject = cls(seed, anatomy, habits, camera, sensor, lighting)
        if not wide:
            return subject
        rig = draw_rig(rng) if wide is True else wide
        subject = subject.but(**draw_traits(rng, rig, size, mirror))
        if rng.random() < 0.05:
            return subject.flickering(rng.uniform(0.4, 0.7), float(rng.choice([100, 120])))
        return subject

    def but(self, **traits: Any) -> Subject:
        """The same subject with other values for some traits, as in `but(roll_deg=90)`."""
        parts = {}
        for part in ("anatomy", "habits", "camera", "sensor", "lighting"):
            old = getattr(self, part)
            names = traits.keys() & {field.name for field in fields(old)}
            parts[part] = replace(old, **{name: traits.pop(name) for name in names})
        if traits:
            raise TypeError(f"a subject has no trait named {', '.join(traits)}")
        return replace(self, **parts)

    def flickering(self, strength: float = 1, hz: float = 100) -> Subject:
        """The same subject under mains flicker that, after the pixels' lag, swings the skin by
        `strength` thresholds each way. At 0.5 few pixels fire, and at 1.5 nearly all, all the time.

        A slow sensor may feel less, as the amplitude of log brightness stays within 1.
        """
        sensor = self.sensor
        lag_s = sensor.lag_ms / 1000 * LAG_GREY / (self.anatomy.skin_grey + sensor.dark_grey)
        threshold = (sensor.on_threshold + sensor.off_threshold) / 2
        amplitude = strength * threshold * math.hypot(1, math.tau * hz * lag_s)
        return self.but(flicker=min(amplitude, 1), flicker_hz=hz)

    def steady(self) -> Subject:
        """The same subject with a constant pupil and a firm headset, and without blinks or
        microsaccades. Drift and the lids' tremor remain."""
        return self.but(
            blinks_per_s=0, microsaccades_per_s=0, slip_mm=0, pupil_unrest=0, reflexes_per_s=0
        )
