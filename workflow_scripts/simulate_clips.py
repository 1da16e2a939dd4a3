from evpupil.learning.default.settings import ClipSettings
from evpupil.samples.clips import simulate_clips
from evpupil.simulation.targets import read_traces
from evpupil.workflow.job import running

with running(snakemake) as job:
    settings = job.settings("clips", ClipSettings)
    simulate_clips(
        job.output("samples"),
        range(int(job.wildcards.part), settings.clips, settings.jobs),
        settings.blink_share,
        read_traces(settings.traces) if settings.traces else (),
    )
