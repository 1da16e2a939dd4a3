"""The methods compared, and which users count as seen."""

from collections.abc import Iterable

import pandas as pd

from evpupil.datasets.recording import Recording

ALGORITHMS = {"default": "default", "retrained": "default", "thesis": "thesis"}
"""Each method's tracker. `default` has the shipped weights; `retrained` has the workflow's."""

SHIPPED_UNSEEN_USERS = (5, 9, 12, 19, 24)
"""The E-Track users whom the shipped weights were not trained on."""


class Exposure:
    """Tells strangers from the people whom any method may have learned from.

    A user is `unseen` only if none of the workflow's training, validation or seen-test samples
    are theirs and the shipped weights never saw them either. That holds for all methods alike, so
    that their `unseen` rows cover the same people.

    Args:
        index: The samples' index.
        recordings: Every extracted recording, to tell which datasets are simulated.
    """

    def __init__(self, index: pd.DataFrame, recordings: Iterable[Recording]) -> None:
        self.simulated = {recording.dataset for recording in recordings if recording.simulated}
        known = index.loc[index["split"] != "unseen", ["dataset", "user"]].drop_duplicates()
        self._known = {(self._people(dataset), user) for dataset, user in known.to_numpy()}

    def protocol(self, dataset: str, user: int) -> str:
        """`seen` or `unseen`."""
        people = self._people(dataset)
        shipped = people == "e_track" and user not in SHIPPED_UNSEEN_USERS
        return "seen" if shipped or (people, user) in self._known else "unseen"

    def _people(self, dataset: str) -> str:
        # E-Track was cut from the real Angelopoulos recordings.
        return "e_track" if dataset == "angelopoulos" and dataset not in self.simulated else dataset
