"""The stage that scores tracks, holding one in memory at a time."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS
from evpupil.evaluation import track_scores
from evpupil.evaluation.protocols import Protocols, algorithm
from evpupil.evaluation.references import references
from evpupil.evaluation.runs import duration_ms
from evpupil.evaluation.tables import Scorecard, Trial, origin
from evpupil.io.tracks.reading import read_track
from evpupil.metrics import Score, centre_scores
from evpupil.samples.shards import read_index
from evpupil.samples.storage import read_table, stack
from evpupil.tracking.methods import METHODS, find_method

_EXCERPT_US = 8_000_000
_MARGIN_US = 40_000  # One frame's period.


def score_trackers(
    recordings: Sequence[Path],
    tracks: Sequence[Path],
    samples: Sequence[Path],
    annotations: Path | None,
    exposure_offset_us: int,
    output: Path,
) -> None:
    """Score what `track_recording` wrote, causally, against every reference of its recording.

    Besides the tidy table, the folder `output` gets `recordings` (scores of each), `distributions`
    (see `track_scores.distribution`) and `trajectories` (a part of one recording per dataset).

    Args:
        samples: The folders that the workflow's models trained on, to tell seen from unseen users.
    """
    sources = {(source.dataset, source.name): source for source in map(Recording, recordings)}
    annotated = read_table(annotations) if annotations else None
    run = _Run(read_index(samples))
    for path in sorted(tracks):
        track = read_track(path)
        source = sources[track.attrs["dataset"], track.attrs["recording"]]
        if source.has_events:
            run.add(source, track, references(source, exposure_offset_us, annotated))
    for source in sources.values():
        if not source.has_events:
            run.untested[source.dataset, "No events to track"].add(source.name)
    for dataset in DATASETS.values():
        if (name := dataset.thesis_recording) and not run.thesis_recording_scored:
            reason = f"The thesis's own recording ({name} of the real {dataset.title}) was not "
            run.card.skip(dataset.name, "tracker", f"{reason}tracked, or lacks events or labels.")
    run.write(output)


class _Run:
    """What is kept of the tracks seen so far."""

    def __init__(self, index: pd.DataFrame) -> None:
        self.card, self._protocols = Scorecard(), Protocols(index)
        self.thesis_recording_scored = False
        self.untested: dict[tuple[str, str], set[str]] = defaultdict(set)
        learnt = index[index["split"].isin(["train", "validation"])]
        self._learnt_until_us = learnt.groupby(["dataset", "recording"])["t_us"].max().to_dict()
        self._recordings: list[dict[str, object]] = []
        self._counts: dict[Trial, pd.DataFrame] = {}
        self._excerpts: dict[tuple[str, str], tuple[tuple, pd.DataFrame]] = {}

    def add(self, source: Recording, track: pd.DataFrame, known: dict[str, pd.DataFrame]) -> None:
        if not (known := self._testable(source, known)):
            reason = "Tracked, but with no held-out label or annotation during its events"
            self.untested[source.dataset, reason].add(source.name)
        info, track.attrs = track.attrs, {}  # pandas copies attrs at every step.
        person = source.dataset, source.simulated, source.participant
        protocol = self._protocols.of(*person, info.get("seen", False))
        trial = Trial.on(source, "tracker", info["method"], protocol, "none")
        scores = track_scores.rhythm_scores(track, duration_ms(source), source.checks["last_t_us"])
        scores |= {name: Score(*cost) for name, cost in info.get("costs", {}).items()}
        self.card.add(trial, scores, source.participant)
        for name, reference in known.items():
            self._score(trial._replace(reference=name), source, track, reference)
        self._keep_excerpt(trial, source, track, known)

    def _testable(
        self, source: Recording, known: dict[str, pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        """The references while the events last, so that a cut-off file does not blame the tracker.

        Where labels are samples too, those up to the last one that was learnt from are left out.
        """
        first_us = source.checks["first_t_us"] - _MARGIN_US
        if DATASETS[source.dataset].trains_on_labels and source.checks["labels"]:
            first_us = self._learnt_until_us.get((source.dataset, source.name), first_us - 1) + 1
        span = first_us, source.checks["last_t_us"] + _MARGIN_US
        within = {name: table[table["t_us"].between(*span)] for name, table in known.items()}
        return {name: table for name, table in within.items() if len(table)}

    def write(self, output: Path) -> None:
        for (dataset, reason), names in self.untested.items():
            self.card.skip(dataset, "tracker", f"{reason}: {', '.join(sorted(names))}.")
        self.card.write(
            output,
            recordings=pd.DataFrame(self._recordings),
            distributions=stack(n.assign(**trial._asdict()) for trial, n in self._counts.items()),
            trajectories=stack(excerpt for _, excerpt in self._excerpts.values()),
        )

    def _score(
        self, trial: Trial, source: Recording, track: pd.DataFrame, reference: pd.DataFrame
    ) -> None:
        compared = track_scores.compare(track, reference, source.width, source.height)
        scores = track_scores.position_scores(compared)
        dataset, method = DATASETS[source.dataset], algorithm(trial.method)
        if dataset.challenge:
            scores |= dataset.challenge.scores(compared["held_error_px"])
        self.card.add(trial, scores, source.participant)
        says_blink = (track["state"] == "blink").any()
        if find_method(method).finds_blinks if method in METHODS else says_blink:
            blinks = track_scores.blink_scores(track, reference)
            self.card.add(trial._replace(task="blink"), blinks, source.participant)
        if (source.name, trial.reference) == (dataset.thesis_recording, dataset.reference):
            self.thesis_recording_scored = True
            sparse = compared[~compared["dense"]]
            for protocol, errors in (
                ("thesis_recording", sparse["error_px"]),
                ("thesis_recording_interpolated", track_scores.interpolated_errors(track, sparse)),
            ):
                self.card.add(trial._replace(protocol=protocol), centre_scores(errors))

        row = {name: scores[name].value for name in ("error_px", "p5", "found")}
        self._recordings.append(trial._asdict() | origin(source) | {"n": len(compared)} | row)
        counts = pd.concat([self._counts.get(trial), track_scores.distribution(compared)])
        bins = counts.groupby(["confidence", "error_px"], dropna=False, as_index=False)
        self._counts[trial] = bins.agg(n=("n", "sum"))

    def _keep_excerpt(
        self, trial: Trial, source: Recording, track: pd.DataFrame, known: dict[str, pd.DataFrame]
    ) -> None:
        """Keep each dataset's first recording, never its best, with a reference if any has one."""
        rank = (not known, trial.protocol != "unseen", source.name)
        key = (source.dataset, trial.method)
        if key in self._excerpts and self._excerpts[key][0] <= rank:
            return
        rows = track[["t_us", "x_px", "y_px", "state"]].assign(source=trial.method)
        labels = [table.assign(source=name) for name, table in list(known.items())[:1]]
        excerpt = pd.concat([rows, *labels])[list(rows)]
        start_us = source.checks["first_t_us"]
        from_us = max([start_us, *(table["t_us"].min() - 1_000_000 for table in labels)])
        excerpt = excerpt[excerpt["t_us"].between(from_us, from_us + _EXCERPT_US)]
        excerpt = excerpt.assign(t_us=excerpt["t_us"] - start_us, method=trial.method)
        self._excerpts[key] = rank, excerpt.assign(**origin(source))
