from evpupil.samples.donuts import draw_donuts
from evpupil.samples.settings import DonutSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    draw_donuts(
        job.input("annotations"), job.output("donuts"), job.settings("donut", DonutSettings)
    )
