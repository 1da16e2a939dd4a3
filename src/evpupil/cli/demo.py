"""evpupil demo: the whole tool on a few simulated seconds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.cli.outputs import protect, source_digest
from evpupil.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from evpupil.events import Events
    from evpupil.plots.video import Image

_STILLS = 4
_STILL_EVENTS = 4000
_FILES = ("demo_events.parquet", "demo_pupil.csv", "demo_truth.csv", "demo.png", "demo.webm")


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder.")] = Path(
        "evpupil-demo"
    ),
    seconds: Annotated[float, typer.Option(min=0.2, max=60, help="How long to simulate.")] = 4.0,
    seed: Annotated[int, typer.Option(min=0, help="Another seed is another person.")] = 1,
) -> None:
    """Simulate an eye, track it, and write a plot and a video."""
    import numpy as np

    from evpupil.cli.tracking_job import TrackingJob
    from evpupil.ellipse import Ellipse
    from evpupil.files import atomic_path
    from evpupil.io.events.parquet import write_events
    from evpupil.io.tracks.reading import read_track
    from evpupil.metrics import centre_errors, centre_scores
    from evpupil.plots.traces import plot_track
    from evpupil.plots.video import write_video
    from evpupil.simulation.movements import saccade_targets
    from evpupil.simulation.recording import simulate
    from evpupil.simulation.subject import Subject
    from evpupil.tracks import rows_at

    if output.is_file():
        raise InputError(f"{output} is a file; give a folder")
    events_path, track_path, truth_path, plot_path, video_path = map(output.joinpath, _FILES)
    mark = source_digest("demo")
    protect(events_path, "a demo's recording", b"evpupil")
    protect(truth_path, "a demo's truth", rb"\At_us,x_px,y_px,major_px,minor_px,angle_deg,blink\s")
    protect(plot_path, "a demo's plot", mark.encode())
    protect(video_path, "a demo's video", mark.encode())
    job = TrackingJob()
    shared.say(
        f"simulating {seconds:g} s of an eye (a first run also compiles, which takes longer)"
    )
    targets = saccade_targets(np.random.default_rng(seed), seconds, dwell_s=0.6)
    events, _, _, truth = simulate(Subject.draw(seed), targets, seconds, seed)
    truth = truth[truth["t_us"].between(*events.t_us[[0, -1]])]
    write_events(events_path, events)
    with atomic_path(truth_path) as partial:
        truth[["t_us", *Ellipse._fields, "blink"]].round(4).to_csv(partial, index=False)

    print(job.run(str(events_path), track_path).summary)
    track = read_track(track_path)
    visible = truth[~truth["blink"]]
    centre = ["x_px", "y_px"]
    found = rows_at(track, visible["t_us"])[centre].to_numpy()
    scores = centre_scores(centre_errors(found, visible[centre].to_numpy()))
    print(
        f"against the simulator's truth: found {scores['found'].value:.1f}% of the time that the "
        f"pupil is visible, with a mean error of {scores['error_px'].value:.2f} px"
    )

    title = "A simulated eye, tracked from its events"
    plot_track(
        plot_path, track, title, truth=truth, stills=_stills(events, track, truth), source=mark
    )
    write_video(video_path, [events], track, source=mark)
    print(f"{plot_path}\n{video_path}")


def _stills(events: Events, track: pd.DataFrame, truth: pd.DataFrame) -> dict[int, Image]:
    """The middle of the sensor, during saccades where there are any: a still eye shows little."""
    import numpy as np

    from evpupil.ellipse import Ellipse
    from evpupil.plots.video import draw_frame
    from evpupil.tracks import rows_at

    moving = (truth["saccade"] & (truth["visible"] > 0.9)).rolling(25, min_periods=1).sum()
    stills = {}
    for stretch in np.array_split(np.arange(50, len(truth)), _STILLS):
        t_us = int(truth["t_us"].iloc[stretch[moving.iloc[stretch].argmax()]])
        ellipse = Ellipse(*rows_at(track, [t_us])[list(Ellipse._fields)].iloc[0])
        frame = draw_frame(events.window(t_us, _STILL_EVENTS), ellipse)
        top, left = (side // 6 for side in frame.shape[:2])
        stills[t_us] = frame[top:-top, left:-left]
    return stills
