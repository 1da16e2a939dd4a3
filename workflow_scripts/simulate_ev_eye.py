from evpupil.simulation.ev_eye import write_user
from evpupil.simulation.settings import EvEyeSimulation
from evpupil.workflow.job import running

with running(snakemake) as job:
    root, user = job.output("recordings").parents[2], int(job.wildcards.user)
    write_user(root, user, job.settings("simulation", EvEyeSimulation), job.params.seed)
