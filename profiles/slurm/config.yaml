# snakemake --workflow-profile slurm --config ev_eye=DIR
# Each rule states its own CPUs, memory, time and GPU. See docs/cluster.md.
executor: slurm
jobs: 100
# Also the most CPUs that one group of jobs asks for.
cores: 8
local-cores: 2

rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
# Each attempt asks for the rule's memory once more.
retries: 2
latency-wait: 60

# Name your own here if the cluster's defaults do not fit.
# default-resources:
#   slurm_account: my-lab
#   slurm_partition: batch

# And where the GPUs have a partition of their own, name it for each rule that asks for one.
# set-resources:
#   train_annotator: {slurm_partition: gpu}
#   annotate: {slurm_partition: gpu}
#   train_detector: {slurm_partition: gpu}
#   train_cnn_lstm: {slurm_partition: gpu}
#   retrain_default: {slurm_partition: gpu}
#   train_default: {slurm_partition: gpu}

# Jobs that take seconds are submitted many at a time.
groups:
  simulate_ev_eye: simulating
  extract_recording: extracting
  track_recording: tracking
  frame_events: framing
group-components:
  simulating: 8
  extracting: 32
  tracking: 16
  framing: 32
