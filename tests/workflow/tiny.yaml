# The least work that still takes every stage through its real code. Only the annotator learns.
scale: demo
simulated_users:
  ev_eye: [1, 44]
  angelopoulos: [4, 5]
simulation: {duration_s: 1.2, label_every: 3}
annotator:
  encoder: resnet18
  decoder_channels: [8, 8, 8]
  crop_px: 96
  training:
    {epochs: 4, epoch_samples: 140, batch_size: 4, learning_rate: 0.01, check_every: 1, threads: 1}
samples: {frames: 20, unseen_frames: 10}
detector:
  pretrained: false
  whole_epochs: 0
  training: {epochs: 2, batch_size: 4, epoch_samples: 8, check_every: 1, threads: 1}
clips: {clips: 3, jobs: 1}
default_filter: {sequences: 1, steps: 1}
default_model:
  training: {epochs: 1, epoch_samples: 16, batch_size: 8, threads: 1}
comparison: {max_recordings: 1, retrain_default: true}
gaze_simulation: {targets: 4, dwell_s: 0.8, pursuit_s: 0}
gaze_targets: {validation_share: 0.25, test_share: 0.25}
across_users: {training: {epochs: 1, epoch_samples: 8}}
within_user: {training: {epochs: 1, epoch_samples: 8}}
