import pytest
from raw_datasets import write_defective_tree

from evpupil.simulation.ev_eye import write_user
from evpupil.simulation.settings import EvEyeSimulation


@pytest.fixture(scope="session")
def clean_tree(tmp_path_factory):
    """One simulated recording of 15 frames: user 1's left eye in session 2_0_1."""
    root = tmp_path_factory.mktemp("clean")
    write_user(root, 1, EvEyeSimulation(duration_s=0.6, label_every=2), seed=3)
    return root


@pytest.fixture(scope="session")
def defective_tree(clean_tree, tmp_path_factory):
    root = tmp_path_factory.mktemp("user77") / "left" / "EV Eye (copy) {1}"
    write_defective_tree(clean_tree, root)
    return root
