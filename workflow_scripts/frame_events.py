from evpupil.datasets.gaze_frames import write_gaze_frames
from evpupil.gaze.settings import BlinkBox, FrameSettings, TargetSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    write_gaze_frames(
        job.input("recording"),
        job.output("frames"),
        job.settings("event_frames", FrameSettings),
        job.settings("blink_box", BlinkBox),
        job.settings("gaze_targets", TargetSettings),
    )
