import numpy as np

from evpupil import Events
from evpupil.tracking.default.denoise import HOT_BURST, denoised


def kept(t_us, polarity):
    """The times that pass, of one pixel's events."""
    return denoised(Events(t_us, *np.ones((2, len(t_us)), int), polarity, 4, 4)).t_us.tolist()


def test_an_edge_that_passes_and_comes_back_is_kept_whole():
    t_us = np.r_[0:1800:200, 100_000:101_800:200]
    assert kept(t_us, np.repeat([0, 1], 9)) == t_us.tolist()


def test_a_burst_of_one_event_counts_once():
    t_us = np.add.outer([0, 5000], 10 * np.arange(8)).ravel()
    assert kept(t_us, np.ones(16)) == [0, 5000]


def test_flicker_is_dropped_but_an_edge_on_top_of_it_is_not():
    polarity = np.r_[np.tile([1, 1, 0, 0], 50), 0, 0, 0]
    t_us = 2500 * np.arange(len(polarity))
    assert kept(t_us, polarity) == [*t_us[:4], *t_us[-3:]]


def test_a_hot_pixel_is_shut_out():
    assert len(kept(np.arange(0, 10**6, 100), np.ones(10**4))) <= HOT_BURST + 1
