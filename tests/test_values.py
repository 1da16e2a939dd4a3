import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Ellipse, Events, InputError
from evpupil.files import atomic_path
from evpupil.tracks import rows_at


@pytest.mark.parametrize("polarity", [[0, 1], [-1, 1], [False, True], [-1.0, 1.0]])
def test_every_spelling_of_polarity_is_stored_alike(polarity):
    assert Events([1, 2], [0, 1], [0, 1], polarity, 4, 4).polarity.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([1], [4], [0], [1]), "x must lie between 0 and 3, but holds 4"),
        (([1], [0], [-1], [1]), "y must lie"),
        (([0.5], [0], [0], [1]), "t_us must hold whole numbers"),
        (([np.nan], [0], [0], [1]), "t_us must hold whole numbers"),
        (([1], [0], [0], [2]), "polarity must lie"),
        (([1, 2], [0], [0], [1]), "equally long"),
    ],
)
def test_impossible_events_are_refused_by_name(columns, message):
    with pytest.raises(InputError, match=message):
        Events(*columns, width=4, height=4)


def test_a_window_includes_its_end_time():
    events = Events([10, 20, 20, 30], [0, 1, 2, 3], [0] * 4, [1] * 4, 4, 4)
    assert events.window(20, 2).x.tolist() == [1, 2]
    assert len(events.window(9, 2)) == 0


@given(st.floats(10, 80), st.floats(0.3, 0.9), st.floats(-360, 360))
def test_fitting_an_outline_returns_its_ellipse(major, ratio, angle):
    ellipse = Ellipse.from_axes(100.25, 80.5, major * ratio, major, angle)
    fitted = Ellipse.fit(*ellipse.outline().T)
    assert 0 <= ellipse.angle_deg < 180
    assert fitted[:4] == pytest.approx(ellipse[:4], abs=0.01)
    assert fitted.normalised_radius(*ellipse.outline().T) == pytest.approx(1, abs=0.01)


def test_angles_turn_from_x_towards_y():
    mask = Ellipse(10, 10, 18, 4, 45).mask(21, 21)
    assert mask[15, 15]
    assert not mask[5, 15]


def test_look_up_never_sees_the_future():
    track = pd.DataFrame({"t_us": [10, 20], "x_px": [1.0, 2.0]})
    np.testing.assert_array_equal(rows_at(track, [9, 10, 19, 25])["x_px"], [np.nan, 1, 1, 2])


def test_a_failed_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "track.csv"
    target.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(target) as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
