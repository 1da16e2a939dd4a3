# Snakemake finds this profile by itself. It holds a local run to what the machine has, whatever
# -j says. On a cluster, replace it: --workflow-profile slurm
__use_yte__: true
__definitions__:
  - from evpupil.gpu import has_gpu
  - from evpupil.workflow import machine

# Without `code`, which goes by a script's time of change: each rule carries a digest instead.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
scheduler: greedy
max-threads: ?machine.cores()
default-resources:
  busy_cores: threads
resources:
  busy_cores: ?machine.cores()
  mem_mb: ?machine.memory_mb()
  # One job at a time on the GPU. Without a GPU, such jobs need not queue.
  gpu: ?1 if has_gpu() else machine.cores()
