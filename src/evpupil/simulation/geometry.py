"""From the eye's motion to where the camera sees its pupil, iris, glints and lids."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.simulation.movements import Motion
from evpupil.simulation.subject import Subject
from evpupil.simulation.vectors import ONE, ZERO, f32, inlined, vectorised

PUPIL_DEPTH_MM = 10.2
"""From the eye's centre of rotation to the pupil as the cornea shows it."""
LIMBUS_DEPTH_MM = 9.7
CORNEA_DEPTH_MM = 5.6
"""To the cornea's centre of curvature, with which the glints move."""
CAMERA_DISTANCE_MM = 55.0
STEEPEST_DEG = 82.0
"""The eye turns no further from the camera than this, where its pupil would be seen edge-on."""

POSE = np.dtype(
    [
        (name, np.float32)
        for name in (
            *("origin_x", "origin_y"),  # The face's origin on the sensor, in pixels.
            *("pupil_u", "pupil_v", "iris_u", "iris_v", "cornea_u", "cornea_v"),
            *("tilt_cos", "tilt_sin", "squash"),  # The minor axis's direction, and its share.
            *("pupil_radius", "iris_radius", "upper_lid", "lower_lid", "closure"),
            *("lid_shift", "half_width", "lid_bend", "lid_skew", "lid_drag"),
        )
    ]
)
"""One instant. Lengths are millimetres on the face: u to the right and v down, before the
camera's roll, from where the pupil is when looking straight ahead."""


def poses(subject: Subject, motion: Motion) -> NDArray[np.void]:
    """The `POSE` at each of the motion's milliseconds."""
    anatomy, camera = subject.anatomy, subject.camera
    axis = _optical_axis(subject, motion.gaze_deg)
    rest = _optical_axis(subject, np.zeros((1, 2)))[0]
    nearness = (CAMERA_DISTANCE_MM - PUPIL_DEPTH_MM * rest[2]) / (
        CAMERA_DISTANCE_MM - PUPIL_DEPTH_MM * axis[:, 2]
    )
    pose = np.zeros(len(axis), POSE)
    pose["origin_x"], pose["origin_y"] = (camera.centre_px + camera.px_per_mm * motion.slip_mm).T
    depths = {"pupil": PUPIL_DEPTH_MM, "iris": LIMBUS_DEPTH_MM, "cornea": CORNEA_DEPTH_MM}
    for part, depth in depths.items():
        place = depth * axis[:, :2] * nearness[:, None] - PUPIL_DEPTH_MM * rest[:2]
        pose[f"{part}_u"], pose[f"{part}_v"] = place.T
    pose["iris_u"] -= anatomy.pupil_offset_mm[0]
    pose["iris_v"] -= anatomy.pupil_offset_mm[1]
    tilt = np.arctan2(axis[:, 1], axis[:, 0])
    pose["tilt_cos"], pose["tilt_sin"] = np.cos(tilt), np.sin(tilt)
    # The cornea's refraction shows the pupil rounder than the cosine of its tilt would.
    pose["squash"] = np.cos(np.arccos(axis[:, 2]) / 1.1).clip(0.3)
    pose["pupil_radius"] = pupil_radius_mm(subject, motion) * nearness
    pose["iris_radius"] = anatomy.iris_radius_mm * nearness

    # The lids follow the gaze up and down, the upper one more.
    aside, down = PUPIL_DEPTH_MM * (axis - rest)[:, :2].T
    lower = anatomy.lower_lid_mm + anatomy.lid_follow[1] * down - 0.3 * motion.lid_tremor_mm
    upper = -anatomy.upper_lid_mm + anatomy.lid_follow[0] * down + motion.lid_tremor_mm
    pose["lower_lid"] = lower - 0.7 * motion.closure
    pose["upper_lid"] = upper + (pose["lower_lid"] - upper) * motion.closure
    pose["closure"] = motion.closure
    pose["lid_shift"], pose["half_width"] = anatomy.lid_shift_mm, anatomy.half_width_mm
    pose["lid_bend"] = anatomy.lid_bend_mm
    pose["lid_skew"] = anatomy.lid_skew + 0.04 * anatomy.lid_bulge * aside
    pose["lid_drag"] = 0.12 * anatomy.lid_bulge * aside
    return pose


def pupil_radius_mm(subject: Subject, motion: Motion) -> NDArray[np.float64]:
    """The pupil's radius as the cornea shows it from straight ahead."""
    anatomy = subject.anatomy
    return np.minimum(anatomy.pupil_radius_mm * motion.pupil_scale, 0.72 * anatomy.iris_radius_mm)


def _optical_axis(subject: Subject, gaze_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    """Unit vectors (n, 3): right and down as the camera sees them, and towards the camera."""
    tangents = np.tan(np.radians(gaze_deg + subject.habits.kappa_deg))
    # The camera faces the user, so sees a look to the right as one to the left.
    u, v, w = -tangents[:, 0], tangents[:, 1], np.ones(len(tangents))
    yaw, pitch = np.radians([subject.camera.yaw_deg, subject.camera.pitch_deg])
    u, w = u * np.cos(yaw) + w * np.sin(yaw), w * np.cos(yaw) - u * np.sin(yaw)
    v, w = v * np.cos(pitch) + w * np.sin(pitch), w * np.cos(pitch) - v * np.sin(pitch)
    axis = np.column_stack([u, v, np.maximum(w, np.hypot(u, v) / np.tan(np.radians(STEEPEST_DEG)))])
    return axis / np.linalg.norm(axis, axis=1, keepdims=True)


@inlined
def lid_margin(u: Any, height: Any, pose: Any) -> Any:
    """The v of a lid's margin at `u`, given its v in the middle. Lids meet in the eye's corners."""
    across = (u - pose.lid_shift) / pose.half_width
    arch = max(ONE - across * across, ZERO) * (ONE + pose.lid_skew * across)
    return pose.lid_bend * across * across + height * arch


def pupil_ellipses(subject: Subject, pose: NDArray[np.void]) -> NDArray[np.float64]:
    """The pupil on the sensor, (n, 5) in the order of `Ellipse`, whether hidden or not."""
    scale, roll = subject.camera.px_per_mm, np.radians(subject.camera.roll_deg)
    u, v = pose["pupil_u"], pose["pupil_v"]
    major = 2.0 * scale * pose["pupil_radius"]
    return np.column_stack(
        [
            pose["origin_x"] + scale * (u * np.cos(roll) - v * np.sin(roll)),
            pose["origin_y"] + scale * (u * np.sin(roll) + v * np.cos(roll)),
            major,
            major * pose["squash"],
            (np.degrees(np.arctan2(pose["tilt_sin"], pose["tilt_cos"]) + roll) + 90) % 180,
        ]
    )


@vectorised
def visible_share(poses: NDArray[np.void]) -> NDArray[np.float64]:
    """How much of the pupil's area lies between the lids, from 0 to 1."""
    points = np.arange(64)  # A sunflower spiral covers the disc evenly.
    spiral = np.sqrt((points + 0.5) / len(points)) * np.exp(2.4j * points)
    seen = np.zeros(len(poses))
    for i in range(len(poses)):
        pose: Any = poses[i]
        for point in spiral:
            minor, major = (
                pose.pupil_radius * pose.squash * point.real,
                pose.pupil_radius * point.imag,
            )
            u = f32(pose.pupil_u + minor * pose.tilt_cos - major * pose.tilt_sin)
            v = pose.pupil_v + minor * pose.tilt_sin + major * pose.tilt_cos
            seen[i] += lid_margin(u, pose.upper_lid, pose) < v < lid_margin(u, pose.lower_lid, pose)
    return seen / len(points)
