"""How other near-eye rigs differ from EV-Eye's: the traits that `wide` subjects redraw."""

import math
from typing import Any, Literal

import numpy as np

type Rig = Literal["infrared", "visible", "steep", "close"]
type Traits = dict[str, Any]

_SHARES: dict[Rig, float] = {"infrared": 0.35, "visible": 0.4, "steep": 0.15, "close": 0.1}


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm where both bounds are positive, and otherwise uniform."""
    if low > 0:
        return math.exp(rng.uniform(math.log(low), math.log(high)))
    return rng.uniform(low, high)


def draw_rig(rng: np.random.Generator) -> Rig:
    """A kind of rig."""
    return list(_SHARES)[rng.choice(len(_SHARES), p=list(_SHARES.values()))]


def draw_traits(rng: np.random.Generator, rig: Rig, size: tuple[int, int], mirror: int) -> Traits:
    """Values for some fields of `evpupil.simulation.traits`, by name."""
    traits = _any_rig(rng)
    if rig != "infrared":
        traits |= {"visible": _visible, "steep": _steep, "close": _close}[rig](rng)
    if rig != "visible":
        traits |= _infrared_contrast(rng)
    if rng.random() < 0.25:
        traits["roll_deg"] = rng.choice([90, 180, -90, rng.uniform(-180, 180)]) + rng.normal(0, 8)
    # Rigs are described for a left eye on a sensor of 346x260.
    zoom = math.sqrt(size[0] * size[1] / (346 * 260))
    scales = {"px_per_mm": zoom, "blur_px": zoom}
    scales |= dict.fromkeys(("yaw_deg", "roll_deg", "lid_shift_mm", "lid_skew"), mirror)
    if centre := traits.pop("centre", None):
        traits["centre_px"] = (size[0] * (0.5 + mirror * centre[0]), size[1] * (0.5 + centre[1]))
    return traits | {name: traits[name] * scales[name] for name in scales.keys() & traits}


def _each(rng: np.random.Generator, **ranges: tuple[float, float]) -> Traits:
    return {name: between(rng, *bounds) for name, bounds in ranges.items()}


def _any_rig(rng: np.random.Generator) -> Traits:
    traits = _each(
        rng,
        pores=(0.2, 1.4),
        limbal_ring=(0, 0.5),
        folds=(0, 1),
        lid_bulge=(0, 1),
        corner_shadow=(0, 0.6),
        drift_deg=(0.04, 0.3),
        aim_deg=(0.08, 0.45),
        microsaccades_per_s=(0.3, 2.5),
        jitter_ms=(0.02, 1),
    )
    traits["lid_follow"] = (rng.uniform(0.4, 1.1), rng.uniform(0.1, 0.6))
    traits["pupil_offset_mm"] = tuple(rng.normal(0, 0.13, 2).tolist())
    traits["inverted"] = rng.random() < 0.15
    if rng.random() < 0.3:
        traits["reflexes_per_s"] = 0.6
    if rng.random() < 0.15:
        traits["reflection_grey"] = between(rng, 2, 30)
    if rng.random() < 0.06:
        traits |= {"repeats": int(between(rng, 2, 9)), "repeat_us": int(rng.choice([0, 10, 100]))}
    return traits


def _infrared_contrast(rng: np.random.Generator) -> Traits:
    """Mostly as in EV-Eye; else a washed-out pupil in an iris nearly as pale as the sclera, or a
    pupil that the retina lights up."""
    if (kind := rng.random()) < 0.65:
        return {}
    iris = between(rng, 35, 130)
    pupil = iris / between(rng, 1.6, 6) if kind < 0.88 else iris * between(rng, 1.6, 5)
    return {"iris_grey": iris, "pupil_grey": pupil, "sclera_grey": iris * between(rng, 1.05, 1.9)}


def _visible(rng: np.random.Generator) -> Traits:
    """Room light, as in 3ET+: a soft picture in which the limbus, the lids and what the cornea
    mirrors give most events. A brown iris hides the pupil; a pale one shows it faintly."""
    pupil, brown = between(rng, 3, 9), rng.random() < 0.6
    iris = pupil * (between(rng, 1.02, 1.8) if brown else between(rng, 1.8, 5))
    threshold = between(rng, 0.15, 0.42)
    return _each(
        rng,
        pupil_radius_mm=(1.3, 3.2),
        limbus_mm=(0.5, 2),
        half_width_mm=(11, 16),
        upper_lid_mm=(1.5, 6),
        lower_lid_mm=(4, 8),
        lid_bend_mm=(0, 6),
        lid_shift_mm=(-5, 5),
        lash_mm=(3, 10),
        lash_lift=(-0.4, 1),
        lash_darkness=(0.4, 0.98),
        skin_grey=(20, 90),
        pores=(0.15, 1),
        limbal_ring=(0, 0.3 if brown else 1),
        folds=(0.4, 1.6),
        lid_bulge=(0.3, 1.3),
        lid_tremor_mm=(0.01, 0.12),
        slip_mm=(0.005, 0.12),
        px_per_mm=(5.2, 9.5),
        yaw_deg=(-25, 25),
        pitch_deg=(-35, 5),
        roll_deg=(-20, 20),
        blur_px=(0.8, 2.3),
        glint_mm=(0.1, 0.35),
        glint_flicker=(0.002, 0.03),
        shadow=(0.35, 0.92),
        shadow_mm=(1.5, 6),
        corner_shadow=(0.2, 0.85),
        reflection_grey=(6, 120),
        glint_spread_mm=(1, 4),
        mismatch=(0.2, 0.5),
        dark_grey=(1, 8),
        lag_ms=(1, 12),
        jitter_ms=(0.5, 7),
        noise_per_s=(150, 5000),
        hot_per_s=(10, 1500),
    ) | {
        "pupil_grey": pupil,
        "iris_grey": iris,
        "sclera_grey": max(between(rng, 25, 100), 1.6 * iris),
        "centre": (rng.uniform(-0.25, 0.25), rng.uniform(-0.33, 0.15)),
        "glints": int(rng.integers(4)),
        "glasses": False,
        "on_threshold": threshold,
        "off_threshold": threshold * between(rng, 0.8, 1.4),
        "tick_us": int(rng.choice([1, 200])),
    }


def _steep(rng: np.random.Generator) -> Traits:
    """A camera in the frame of a pair of glasses, far to the side or below."""
    tilt_deg, turn = rng.uniform(48, 68), rng.uniform(-0.15, 1.15) * math.pi
    return _each(rng, px_per_mm=(4.2, 11), half_width_mm=(9, 15), pupil_radius_mm=(1.3, 3.4)) | {
        "yaw_deg": tilt_deg * math.cos(turn),
        "pitch_deg": -tilt_deg * math.sin(turn),
        "lid_shift_mm": -rng.uniform(0, 7) * math.cos(turn),
    }


def _close(rng: np.random.Generator) -> Traits:
    """A camera so near that the iris fills much of the picture."""
    return _each(
        rng,
        px_per_mm=(10, 20),
        pupil_radius_mm=(0.9, 3.6),
        yaw_deg=(-20, 20),
        pitch_deg=(-35, 10),
        glint_mm=(0.1, 0.4),
    ) | {"centre": tuple(rng.uniform(-0.15, 0.15, 2).tolist()), "glasses": False}
