"""The whole adaptation: a trial that is judged on held-out labels, and then the model itself."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.adaptation import scoring
from evpupil.adaptation.checks import check_labels
from evpupil.adaptation.excerpts import Excerpt, gather
from evpupil.adaptation.samples import write_rig
from evpupil.adaptation.settings import AdaptationSettings
from evpupil.datasets.dataset import Source
from evpupil.errors import InputError
from evpupil.learning.default.fitting import Replay, fit_filter
from evpupil.learning.default.settings import ClipSettings
from evpupil.learning.default.tuning import Tuner
from evpupil.learning.export import copy_with_facts
from evpupil.metrics import Scores
from evpupil.plots.adaptation import plot_adaptation
from evpupil.samples import clips
from evpupil.samples.participants import participants
from evpupil.samples.shards import INDEX, join_indices, read_index
from evpupil.tracking.default.method import SHIPPED_MODEL
from evpupil.tracking.default.parameters import INITIAL, from_vector, to_vector
from evpupil.tracking.models import Model

log = logging.getLogger(__name__)

_LEAST_HELD_OUT = 5  # Labels of open eyes; three times as many must be left to train on.
_MANY_PARTICIPANTS, _STRETCHES = 4, 2
_CLIPS_AT_ONCE = 16
_REPLAYS, _REPLAY_EVENTS = 12, 120_000
_FILTER_COST = 0.4  # Of the whole move, in the filter's loss: the logarithm of an error.


def adapt(
    sources: Sequence[Source],
    output: Path,
    picture: Path,
    scratch: Path,
    settings: AdaptationSettings,
) -> None:
    """Write a model for the rig of these recordings, and print and draw how its trial did.

    Args:
        scratch: A folder that is this call's alone. After a kill, the same call resumes from it.

    Raises:
        InputError: The labels cannot be used, or the model would be worse than its parent.
    """
    parent = Model(settings.training.start_from or SHIPPED_MODEL, "default")
    excerpts = gather(sources, scratch.with_name(f"{scratch.name}-events"))
    tracks = [scoring.track(excerpt, parent) for excerpt in excerpts]
    check_labels(excerpts, tracks)
    before = scoring.at_labels(excerpts, tracks)
    held, held_out = hold_out(excerpts, settings.held_out_share)
    write_rig(scratch / "rig", excerpts, tracks, parent)
    learner, epochs = _Learner(excerpts, parent, scratch, settings), settings.training.epochs

    log.info("trial: %d epochs without %s", trial_epochs := max(epochs // 2, 1), held_out)
    trial = before[held], learner.learn(~held, trial_epochs)[held]
    old, new = map(scoring.scores, trial)
    print(f"held out: {held_out}", *scoring.table(old, new), sep="\n", flush=True)
    plot_adaptation(picture, *trial, held_out)
    where, setbacks = "the held-out labels", scoring.setbacks(old, new)
    if not setbacks:
        log.info("%d more epochs, on all labels", epochs)
        final = scoring.scores(learner.learn(np.ones_like(held), epochs))
        where, setbacks = "all labels", scoring.setbacks(scoring.scores(before), final)
    if not setbacks:
        record = {"held_out": held_out, "before": _plain(old), "after": _plain(new)}
        copy_with_facts(learner.path, output, {"adaptation": record})
    shutil.rmtree(scratch)
    if setbacks:
        raise InputError(
            f"no model was written, as it would be worse than the one it began with: on {where}, "
            f"{' and '.join(setbacks)}. More labels, or more exact ones, may help."
        )


def hold_out(excerpts: Sequence[Excerpt], share: float) -> tuple[NDArray[np.bool_], str]:
    """Which labels to hold out, and words for them.

    These are the last participants' and, among few participants, stretches of the others' time:
    what one person teaches about another says little of what both gain from their own labels.
    """
    names = np.array([e.source.participant for e in excerpts for _ in range(len(e.labels))])
    is_open = np.concatenate([excerpt.labels["closed"] == 0 for excerpt in excerpts])
    everyone, words = list(dict.fromkeys(names.tolist())), []
    held = np.zeros(len(names), bool)
    for count in range(max(round(share * len(everyone)), 1), len(everyone)):
        last = np.isin(names, everyone[-count:])
        if is_open[last].sum() >= _LEAST_HELD_OUT and is_open[~last].sum() >= 3 * _LEAST_HELD_OUT:
            held, words = last, [f"participant{'s' * (count > 1)} {', '.join(everyone[-count:])}"]
            break
    if not words or len(everyone) < _MANY_PARTICIPANTS:
        rest = is_open & ~held
        held |= (np.cumsum(rest) - 0.5) / rest.sum() * _STRETCHES % 1 > 1 - share
        words.append(f"{_STRETCHES} stretches of time")
    return held, " and ".join(words)


def as_far_as_pays(
    parent: dict[str, Any], fitted: dict[str, Any], replays: Sequence[Replay]
) -> dict[str, Any]:
    """The filter, moved from the parent's towards the fitted one only as far as the rig gains.

    The parent's rests on far more subjects, so each step from it costs accuracy on other rigs.
    """
    start, move = to_vector(parent), to_vector(fitted) - to_vector(parent)
    usable = [replay for replay in replays if len(replay)]

    def cost(share: float) -> float:
        losses = [replay.loss(start + share * move) for replay in usable]
        return sum(losses) / max(len(losses), 1) + _FILTER_COST * share**2

    return from_vector(start + min(np.linspace(0, 1, 5), key=cost) * move)


def _plain(scores: Scores) -> dict[str, float]:
    return {name: score.value for name, score in scores.items() if score.n}


class _Learner:
    """Trains the network and fits its filter, with simulated subjects beside the rig."""

    def __init__(
        self, excerpts: list[Excerpt], parent: Model, scratch: Path, settings: AdaptationSettings
    ) -> None:
        self._excerpts, self._scratch, self._settings = excerpts, scratch, settings
        self._filter = parent.metadata.get("filter", INITIAL)
        self._tuner = Tuner(parent.path, settings.rig_share, settings.training)
        self._rig, self._clips = read_index([scratch / "rig"]), read_index(self._simulate())
        self._sequences = [clips.simulate_sequence(n) for n in range(settings.sequences)]
        self.path = scratch / "model.onnx"

    def learn(self, used: NDArray[np.bool_], epochs: int) -> pd.DataFrame:
        """Write a model to `path` from the labels in use, and compare it with all labels."""
        rig = self._rig[used[self._rig["label"]]]
        checkpoint = self._scratch / f"{len(rig)}-labels.pt"
        self._tuner.fit(join_indices([rig, self._clips]), epochs, checkpoint)
        facts = {
            "trained_on": rig["dataset"].value_counts().to_dict(),
            "participants": participants(rig),
            "settings": asdict(self._settings),
            "filter": self._filter,
        }
        self._tuner.export(self.path, facts)
        log.info("fitting the filter")
        own, simulated = self._replays(used, Model(self.path, "default"))
        fitted = fit_filter(own + simulated, self._settings.filter_steps, self._filter)
        copy_with_facts(self.path, self.path, {"filter": as_far_as_pays(self._filter, fitted, own)})
        model = Model(self.path, "default")
        return scoring.at_labels(self._excerpts, [scoring.track(e, model) for e in self._excerpts])

    def _simulate(self) -> list[Path]:
        folders, count = [], self._settings.clips
        for first in range(0, count, _CLIPS_AT_ONCE):
            numbers = range(first, min(first + _CLIPS_AT_ONCE, count))
            folders.append(self._scratch / f"clips-{numbers.start}-{numbers.stop}")
            if not (folders[-1] / INDEX).exists():
                log.info("simulating other rigs: %d of %d", numbers.stop, count)
                clips.simulate_clips(folders[-1], numbers, ClipSettings().blink_share)
        return folders

    def _replays(self, used: NDArray[np.bool_], model: Model) -> tuple[list[Replay], list[Replay]]:
        """Of the rig's pieces that have most labels, and of the simulated sequences."""
        pieces, done = [], 0
        for _, events, labels in self._excerpts:
            own = labels[used[done : done + len(labels)] & (labels["closed"] == 0)]
            done += len(labels)
            stops = np.searchsorted(events.t_us, own["t_us"], side="right")
            for piece, rows in own.groupby(stops // _REPLAY_EVENTS):
                start = int(piece) * _REPLAY_EVENTS  # type: ignore[call-overload]
                # It begins earlier, so that the tracker has settled.
                pieces.append(
                    (events[max(start - _REPLAY_EVENTS // 4, 0) : start + _REPLAY_EVENTS], rows)
                )
        pieces.sort(key=lambda piece: -len(piece[1]))
        simulated = [(events[:_REPLAY_EVENTS], truth) for events, truth in self._sequences]
        return [Replay(*p, model) for p in pieces[:_REPLAYS]], [
            Replay(*p, model) for p in simulated
        ]
