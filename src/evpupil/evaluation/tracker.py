"""The stage that scores tracks, holding one in memory at a time."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.errors import InputError
from evpupil.evaluation import track_scores
from evpupil.evaluation.protocols import ALGORITHMS, Exposure
from evpupil.evaluation.references import references
from evpupil.evaluation.runs import duration_ms
from evpupil.evaluation.tables import Scorecard, Trial, stack
from evpupil.io.tracks.reading import read_track
from evpupil.metrics import Score, centre_scores
from evpupil.samples.shards import read_index
from evpupil.samples.storage import read_table

THESIS_RECORDING = ("ev_eye", "user1_left_1_0_2")
"""The one recording on which the thesis scores its tracker."""

_EXCERPT_US = 8_000_000
_MARGIN_US = 40_000  # One frame's period.


def score_trackers(
    recordings: Sequence[Path],
    tracks: Sequence[Path],
    samples: Sequence[Path],
    annotations: Path | None,
    reference_files: Sequence[Path],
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
    run = _Run(Exposure(read_index(samples), sources.values()))
    for path in sorted(tracks):
        track = read_track(path)
        source = sources[track.attrs["dataset"], track.attrs["recording"]]
        if not source.has_events:
            continue
        try:
            known = references(source, exposure_offset_us, annotated, reference_files)
        except InputError as error:
            run.card.skip(source.dataset, "tracker", f"{source.name}: {error}")
            known = {}
        run.add(source, track, _during(source, known))
    for source in sources.values():
        if not source.has_events:
            run.untested[source.dataset, "No events to track"].add(source.name)
    if THESIS_RECORDING not in run.scored:
        reason = (
            "The thesis's own recording (user1/left/session_1_0_2 of the real EV-Eye) was not "
            "tracked, or lacks events or labels."
        )
        run.card.skip("ev_eye", "tracker", reason)
    run.write(output)


def _during(source: Recording, known: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The references while the events last, so that a cut-off file does not blame the tracker."""
    span = source.checks["first_t_us"] - _MARGIN_US, source.checks["last_t_us"] + _MARGIN_US
    within = {name: table[table["t_us"].between(*span)] for name, table in known.items()}
    return {name: table for name, table in within.items() if len(table)}


class _Run:
    """What is kept of the tracks seen so far."""

    def __init__(self, exposure: Exposure) -> None:
        self.card = Scorecard()
        self.scored: set[tuple[str, str]] = set()
        self._exposure = exposure
        self._recordings: list[dict[str, object]] = []
        self._counts: dict[Trial, pd.DataFrame] = {}
        self._excerpts: dict[tuple[str, str], tuple[tuple, pd.DataFrame]] = {}
        self.untested: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, source: Recording, track: pd.DataFrame, known: dict[str, pd.DataFrame]) -> None:
        if not known:
            reason = "Tracked, but with no label or annotation during its events"
            self.untested[source.dataset, reason].add(source.name)
        method, costs = track.attrs["method"], track.attrs["costs"]
        # pandas copies attrs at every step.
        track.attrs = {}
        protocol = self._exposure.protocol(source.dataset, source.user)
        trial = Trial(source.dataset, source.simulated, "tracker", method, protocol, "none")
        rhythm = track_scores.rhythm_scores(track, duration_ms(source), source.checks["last_t_us"])
        self.card.add(trial, rhythm | {name: Score(*costs[name]) for name in costs}, source.user)
        for name, reference in known.items():
            self._score(trial._replace(reference=name), source, track, reference)
        self._keep_excerpt(trial, source, track, known)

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
        if source.dataset == "three_et":
            scores |= track_scores.three_et_scores(compared)
        self.card.add(trial, scores, source.user)
        if ALGORITHMS[trial.method] == "default":  # The thesis's tracker has no blink state.
            blinks = track_scores.blink_scores(track, reference)
            self.card.add(trial._replace(task="blink"), blinks, source.user)
        if (source.dataset, source.name) == THESIS_RECORDING and trial.reference == "hand":
            self.scored.add(THESIS_RECORDING)
            sparse = compared[~compared["dense"]]
            for protocol, errors in (
                ("thesis_recording", sparse["error_px"]),
                ("thesis_recording_interpolated", track_scores.interpolated_errors(track, sparse)),
            ):
                self.card.add(trial._replace(protocol=protocol), centre_scores(errors))

        row = {name: scores[name].value for name in ("error_px", "p5", "found")}
        place = {"recording": source.name, "user": source.user, "n": len(compared)}
        self._recordings.append(trial._asdict() | place | row)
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
        self._excerpts[key] = (
            rank,
            excerpt.assign(
                t_us=excerpt["t_us"] - start_us,
                dataset=source.dataset,
                simulated=source.simulated,
                recording=source.name,
                method=trial.method,
            ),
        )
