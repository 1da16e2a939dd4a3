import numpy as np
import pytest

from evpupil import Events


@pytest.fixture(scope="session")
def events():
    """3,000 random events at about 50,000 a second."""
    rng = np.random.default_rng(0)
    t_us = 1000 + np.cumsum(rng.integers(0, 40, 3000))
    x, y, polarity = (rng.integers(0, limit, len(t_us)) for limit in (346, 260, 2))
    return Events(t_us, x, y, polarity, 346, 260)


@pytest.fixture(scope="session")
def assert_same():
    def check(found, expected, offset_us=0):
        assert (found.width, found.height) == (expected.width, expected.height)
        np.testing.assert_array_equal(found.t_us - offset_us, expected.t_us)
        np.testing.assert_array_equal(found.columns[1:], expected.columns[1:])

    return check
