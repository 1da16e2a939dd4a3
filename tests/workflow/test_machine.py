"""What jobs get of the machine: the allocator's settings, and the GPU. No real GPU is involved."""

import os
import platform
import re
import subprocess
import sys

import pytest
import torch
import yaml

from evpupil.workflow.machine import KEEP_FREED_MEMORY

NEW_PAGES = """
import resource
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b"x" * 10**8
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_a_job_reuses_a_large_block_instead_of_asking_for_it_again(project, checkout, tmp_path):
    (script := tmp_path / "pages.py").write_text(NEW_PAGES)
    (snakefile := tmp_path / "Snakefile").write_text(
        f'configfile: "{checkout}/config.yaml"\n'
        f'include: "{checkout}/rules/common.smk"\n'
        f'rule pages:\n    output: "pages"\n    shell: "{sys.executable} {script} >pages"\n'
    )
    assert project.run("pages", snakefile=snakefile).code == 0
    plain = {name: value for name, value in os.environ.items() if name not in KEEP_FREED_MEMORY}
    usual = int(subprocess.check_output([sys.executable, script], env=plain))
    assert 10 * int((project.folder / "pages").read_text()) < usual


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a GPU that does not work")
def test_an_unusable_gpu_ends_the_run_before_any_job(project):
    granted = {"SLURM_JOB_GPUS": "0", "CUDA_VISIBLE_DEVICES": "0"}
    outcome = project.run("report", environment=granted)
    assert outcome.code == 1 and "Traceback" not in outcome.text
    assert re.search("cannot use the GPU: .*use_gpu=false", outcome.text)
    assert not (project.folder / "results/simulated").exists()


def asking_for_a_gpu(outcome):
    assert outcome.code == 0, outcome.text
    jobs = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", outcome.text, re.M)
    return {rule for rule, text in jobs if re.search(r"\bgpu=1", text)}


def test_the_slurm_example_covers_every_rule_that_asks_for_a_gpu(finished, checkout):
    rules = asking_for_a_gpu(finished.run("report", "weights", "-n", "--forceall"))
    profile = (checkout / "profiles/slurm/config.yaml").read_text()
    example = re.search(r"^# set-resources:\n(#  .*\n)+", profile, re.M)[0].replace("# ", "")
    assert set(yaml.safe_load(example)["set-resources"]) == rules
    manual = (checkout / "docs/cluster.md").read_text()
    assert set(re.search(r"\{(.*)\}:slurm_partition=gpu", manual)[1].split(",")) == rules


def test_no_rule_asks_for_a_gpu_when_the_cpu_is_chosen(finished):
    assert not asking_for_a_gpu(finished.run("report", "-n", "--forceall", use_gpu=False))
    assert set(finished.run("-n", use_gpu=False).jobs) <= {"report"}
