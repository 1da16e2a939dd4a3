from evpupil.simulation.angelopoulos import write_recording
from evpupil.simulation.settings import GazeSimulation
from evpupil.workflow.job import running

with running(snakemake) as job:
    settings = job.settings("simulation", GazeSimulation)
    write_recording(job.output("recording"), int(job.wildcards.user), settings, job.params.seed)
