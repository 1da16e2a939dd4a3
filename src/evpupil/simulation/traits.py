"""What stays fixed in a recording: the eye, its habits, the camera, the light and the sensor."""

from dataclasses import dataclass

from evpupil.errors import InputError

LAG_GREY = 40
"""The grey level at which a sensor's `lag_ms` holds. The lag is inverse to the light."""


@dataclass(frozen=True)
class Anatomy:
    """Sizes in millimetres, and brightness in grey levels of an 8-bit frame.

    Attributes:
        pupil_grey: Above `iris_grey`, the pupil is bright, as with a lamp beside the lens.
        texture: The contrast of the iris, sclera and skin; `pores` scales that of the skin alone.
        limbal_ring: How much darker the iris's rim is, in log brightness.
        folds: The contrast of further creases, the lower lid's rim, lower lashes and the brow.
        lid_follow: The share of the pupil's vertical movement that the upper and lower lid follow.
        lid_bulge: How strongly a look to the side lifts the lids over the cornea and drags them.
    """

    pupil_radius_mm: float
    iris_radius_mm: float
    limbus_mm: float
    half_width_mm: float
    upper_lid_mm: float
    lower_lid_mm: float
    lid_bend_mm: float
    lid_skew: float
    lid_shift_mm: float
    lash_mm: float
    lash_lift: float
    lash_root_mm: float
    lash_darkness: float
    pupil_grey: float
    iris_grey: float
    sclera_grey: float
    skin_grey: float
    texture: float
    pores: float = 1
    limbal_ring: float = 0
    folds: float = 0
    lid_follow: tuple[float, float] = (0.8, 0.35)
    lid_bulge: float = 0
    pupil_offset_mm: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Habits:
    """How the eye moves. Rates and amplitudes may be 0.

    Attributes:
        kappa_deg: The yaw and pitch from the visual to the optical axis.
        slip_mm: The SD of the headset's wobble.
        pupil_unrest: The SD of the pupil's log diameter.
        aim_deg: The SD of where saccades land, which also sets the size of microsaccades.
        reflexes_per_s: Of light reflexes at random times, beside any that a caller asks for.
    """

    kappa_deg: tuple[float, float]
    reaction_ms: float
    saccade_slowness: float
    blinks_per_s: float
    blink_shift_deg: float
    lid_tremor_mm: float
    slip_mm: float
    pupil_unrest: float
    drift_deg: float = 0.15
    aim_deg: float = 0.15
    microsaccades_per_s: float = 1.5
    reflexes_per_s: float = 0


@dataclass(frozen=True)
class Camera:
    """Where the camera looks from. `centre_px` is the pupil's place when looking straight ahead."""

    width: int
    height: int
    px_per_mm: float
    centre_px: tuple[float, float]
    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    blur_px: float
    glints: int
    glint_mm: float
    glint_flicker: float
    glasses: bool


@dataclass(frozen=True)
class Lighting:
    """
    Attributes:
        unevenness: The spread of log brightness over the face.
        shadow: The share of light that the upper lid takes at its margin, fading over `shadow_mm`.
        corner_shadow: The share lost in the eye's corners.
        reflection_grey: The brightness of windows and screens that the cornea mirrors.
    """

    unevenness: float
    shadow: float
    shadow_mm: float
    glint_spread_mm: float
    corner_shadow: float = 0
    reflection_grey: float = 0


@dataclass(frozen=True)
class Sensor:
    """The event pixels. Thresholds are steps of log brightness, and rates are per sensor.

    Attributes:
        inverted: Whether polarity 1 means darker.
        repeats: How many times each event is reported, `repeat_us` apart.
        jitter_ms: The mean of a random delay to each event, as in dim light.
        tick_us: The step of the sensor's clock.
        flicker: The amplitude, in log brightness, of mains flicker at `flicker_hz`.
    """

    on_threshold: float
    off_threshold: float
    mismatch: float
    dark_grey: float
    lag_ms: float
    noise_per_s: float
    noise_on_share: float
    hot_pixels: int
    hot_per_s: float
    inverted: bool = False
    repeats: int = 1
    repeat_us: int = 0
    jitter_ms: float = 0
    tick_us: int = 1
    flicker: float = 0
    flicker_hz: float = 100

    def __post_init__(self) -> None:
        for name in ("on_threshold", "off_threshold", "lag_ms", "repeats", "tick_us"):
            if not getattr(self, name) > 0:
                raise InputError(f"a sensor's {name} must be above 0, not {getattr(self, name)}")
