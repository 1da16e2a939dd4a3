import cv2
import numpy as np
import pytest

from evpupil.errors import InputError
from evpupil.simulation.video import VIDEO_SENSOR, video_to_events


def write_video(path, centres_x):
    """A dark disc of radius 15 at 25 Hz, with a camera's noise and a lossy codec."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:96, :128]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (128, 96), False)
    for centre in centres_x:
        picture = 20 + 100 * (np.hypot(x - centre, y - 48) - 14.5).clip(0, 1)
        writer.write((picture + rng.normal(0, 2, x.shape)).astype(np.uint8))
    writer.release()
    return path


def test_events_follow_an_edge_between_frames(tmp_path):
    events, frame_t_us = video_to_events(write_video(tmp_path / "a.avi", 30 + 6 * np.arange(10)))
    assert frame_t_us.tolist() == list(range(0, 400_000, 40_000))
    front = events[(events.polarity == 0) & (abs(events.y - 48.0) < 3)]
    behind_px = 45 + 6 * front.t_us / 40_000 - front.x
    assert np.median(abs(behind_px - np.median(behind_px))) < 0.8  # A cross-fade gives 1.5.
    by_phase = np.bincount(events.t_us % 40_000 // 10_000)
    assert by_phase.max() < 1.5 * by_phase.min()


def test_a_still_scene_gives_little_but_the_sensors_own_noise(tmp_path):
    events, _ = video_to_events(write_video(tmp_path / "a.avi", [60] * 26))
    assert len(events) < 1.3 * VIDEO_SENSOR.noise_per_s


def test_a_video_is_scaled_and_cut_as_asked(tmp_path):
    path = write_video(tmp_path / "a.avi", range(30, 50))
    events, frame_t_us = video_to_events(path, size=(64, 48), duration_s=0.2)
    assert (events.width, events.height) == (64, 48)
    assert events.t_us[-1] <= frame_t_us[-1] == 200_000


@pytest.mark.parametrize("name", ["missing.avi", "text.avi", "one.avi"])
def test_what_is_no_video_is_refused(tmp_path, name):
    (tmp_path / "text.avi").write_text("no video")
    write_video(tmp_path / "one.avi", [30])
    with pytest.raises(InputError, match=name):
        video_to_events(tmp_path / name)
