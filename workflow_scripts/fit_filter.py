from evpupil.learning.default.fitting import fit_to_simulation
from evpupil.learning.default.settings import FilterSettings
from evpupil.simulation.targets import read_traces
from evpupil.workflow.job import running

with running(snakemake) as job:
    fit_to_simulation(
        job.input("network"),
        job.output("model"),
        job.settings("default_filter", FilterSettings),
        read_traces(job.params.traces) if job.params.traces else (),
    )
