"""Who is held out, and what stops a run at its start."""

import pytest
import yaml

from evpupil import InputError
from evpupil.workflow.config import resolve
from evpupil.workflow.inventory import take_inventory


@pytest.fixture
def inventory(checkout, tmp_path):
    defaults = yaml.safe_load((checkout / "config.yaml").read_text())

    def take(dataset, files, **config):
        for file in files:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        return take_inventory(resolve(defaults | {dataset: str(tmp_path)} | config))

    return take


def labelled(*names):
    return [f"{name}/a{suffix}" for name in names for suffix in (".h5", ".labels.csv")]


@pytest.mark.parametrize(
    ("count", "given", "train", "unseen"),
    [
        (1, {}, [1], []),
        (2, {}, [1], [2]),
        (10, {}, range(1, 9), [9, 10]),
        (3, {"unseen": [1]}, [2, 3], [1]),
        (3, {"train": ["2"]}, [2], [1, 3]),
        (3, {"unseen": []}, [1, 2, 3], []),
    ],
)
def test_who_is_held_out_of_a_plain_folder(inventory, count, given, train, unseen):
    files = [*labelled(*range(1, count + 1)), "unlabelled/a.h5"]
    users = inventory("own_data", files, users={"own_data": given}).users["own_data"]
    assert users == {"train": [*map(str, train)], "unseen": [*map(str, unseen)]}


def test_a_plain_folder_that_cannot_be_used_as_asked_says_why(inventory):
    with pytest.raises(InputError, match=r"nothing to learn from.*NAME\.labels\.csv"):
        inventory("own_data", ["Ada/a.h5"])
    with pytest.raises(InputError, match=r"users\.own_data lists 'Adda'.*These have: Ada, Bo"):
        inventory("own_data", labelled("Ada", "Bo"), users={"own_data": {"unseen": ["Adda"]}})


def test_fragments_of_ev_eye_are_for_the_demo_scale_only(inventory):
    files = [f"left/user{user}_session_1_0_2.h5" for user in (1, 2)]
    assert len(inventory("ev_eye", files, scale="demo").sources["ev_eye"]) == 2
    with pytest.raises(InputError, match="2 of its 2 recordings have no events"):
        inventory("ev_eye", files)
