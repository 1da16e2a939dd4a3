# The config.yaml that `evpupil init` wrote in the first release, without its comments.
ev_eye: null
e_track: null
angelopoulos: null
three_et: null
results: results
scale: null
seed: 0
users:
  ev_eye:
    train: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
    unseen: [44, 45, 46, 47, 48]
  angelopoulos:
    train: [1, 2, 3, 4, 6, 7, 8, 10, 11, 13, 14, 15, 16, 17, 18, 20, 21, 22, 23, 25, 26, 27]
    unseen: [5, 9, 12, 19, 24]
labels: {exposure_offset_us: 5000}
checks: {max_unreadable_share: 0.1}
annotator:
  validation_share: 0.2
  training: {batch_size: 16, optimiser: adam, learning_rate: 0.002, weight_decay: 1.0e-05, mixed_precision: true}
annotation: {min_axis_px: 8, max_axis_px: 90, min_aspect: 0.3}
split: {validation_share: 0.1666666667, seen_share: 0.1666666667}
donut: {thickness_px: 5}
sits: {window_events: 5000, decay: 0.001}
detector:
  simam: true
  simam_lambda: 0.0001
  pretrained: true
  dropout: 0.1
  augment: true
  loss: {confidence_weighting: true, dice_weight: 0.375, focal_weight: 17.5, boundary_weight: 0.086,
    focal_gamma: 2, focal_alpha: 0.5}
  training: {optimiser: adamw, learning_rate: 0.001, weight_decay: 0.01, schedule: plateau, plateau_factor: 0.5,
    plateau_patience: 1, patience: 3, mixed_precision: true}
thesis_detector:
  threshold: 0.9
  fit_percentile: 10
  min_events: 10
  min_score: 0.85
  limits: {min_axis_px: 8, max_axis_px: 90, min_aspect: 0.3}
thesis_tracker: {update_events: 500, ring_inner: 0.8, ring_outer: 1.2, min_score: 0.95, min_candidates: 10,
  tolerance_px: 0.01, max_iterations: 20}
clips: {clips: 1920, jobs: 16}
default_model:
  recorded_share: 0.25
  training: {epochs: 30, epoch_samples: 80000, batch_size: 128, optimiser: muon, learning_rate: 0.004,
    weight_decay: 0.05, schedule: cosine, clip_norm: 2, threads: 1}
event_frames: {events: 3000, bins: 2, cell_px: 8}
blink_box: {left: 0.1, right: 0.9, top: 0.4, bottom: 0.6, threshold: 0.8}
gaze_targets: {arrival_ms: 400, settle_ms: 600, validation_share: 0.1, test_share: 0.2}
cnn_lstm: {channels: 8, kernel_cells: 4, stride_cells: 2, pool: 2, hidden: 64, sequence_frames: 64,
  memory_frames: 3000, shift_cells: 3, zoom: 1.16, turn_deg: 6}
across_users:
  training: {optimiser: adam, learning_rate: 0.001, schedule: cosine, weight_decay: 0, clip_norm: 1,
    threads: 1}
within_user:
  training: {optimiser: adam, learning_rate: 0.001, schedule: cosine, weight_decay: 0, clip_norm: 1,
    threads: 1}
scales:
  demo:
    simulated_users:
      ev_eye: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 44, 45, 46]
      angelopoulos: [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]
    simulation:
      eyes: [left]
      sessions: ['2_0_1']
      duration_s: 10
      label_every: 10
    annotator:
      encoder: mobilenet_v2
      decoder_channels: [32, 16, 8]
      crop_px: 96
      training: {epochs: 10, epoch_samples: 960, micro_batch: 0, check_every: 2, threads: 2}
    samples: {frames: 2400, unseen_frames: 500}
    detector:
      crop_px: 96
      whole_epochs: 2
      validation_samples: 48
      training: {epochs: 12, epoch_samples: 1200, batch_size: 16, micro_batch: 0, check_every: 3,
        threads: 2}
    comparison: {max_recordings: 5, retrain_default: false}
    gaze_simulation: {targets: 40, dwell_s: 1, pursuit_s: 8}
    across_users:
      training: {epochs: 10, epoch_samples: 4000, batch_size: 8}
    within_user:
      training: {epochs: 10, epoch_samples: 240, batch_size: 8}
  full:
    simulated_users:
      ev_eye: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
        24, 44, 45, 46, 47, 48]
      angelopoulos: [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27]
    simulation:
      eyes: [left, right]
      sessions: ['1_0_2', '2_0_1']
      duration_s: 35
      label_every: 10
    annotator:
      encoder: vgg13_bn
      decoder_channels: [256, 128, 64, 32, 16]
      crop_px: 0
      training: {epochs: 70, epoch_samples: 0, micro_batch: 8, check_every: 5, threads: 8}
    samples: {frames: 60000, unseen_frames: 10000}
    detector:
      crop_px: 0
      whole_epochs: 0
      validation_samples: 10000
      training: {epochs: 50, epoch_samples: 0, batch_size: 192, micro_batch: 32, check_every: 1,
        threads: 8}
    comparison: {max_recordings: 0, retrain_default: true}
    gaze_simulation: {targets: 121, dwell_s: 1.5, pursuit_s: 30}
    across_users:
      training: {epochs: 30, epoch_samples: 16000, batch_size: 32}
    within_user:
      training: {epochs: 20, epoch_samples: 2000, batch_size: 16}
