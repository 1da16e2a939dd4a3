# Every setting of the workflow. Each says whether its value is from the thesis (Liu 2025) or ours.
# To change a few, put them in a file of your own:  snakemake -j8 report --configfile mine.yaml

# The folders of the unpacked datasets; see docs/datasets.md. Each is optional. EV-Eye and the
# Angelopoulos dataset are simulated when they are not given.
ev_eye: null
e_track: null
angelopoulos: null
three_et: null

results: results  # The folder that everything is written to.
scale: null  # demo or full; see `scales` at the end. By default, full when ev_eye is given.
seed: 0  # Of the simulation, every random split and every training.

users:  # Models learn from `train`. Headline figures are those of `unseen`.
  ev_eye:  # The thesis trains on 24 users.
    train: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
    unseen: [44, 45, 46, 47, 48]
  angelopoulos:  # And E-Track, which shows the same people.
    train: [1, 2, 3, 4, 6, 7, 8, 10, 11, 13, 14, 15, 16, 17, 18, 20, 21, 22, 23, 25, 26, 27]
    unseen: [5, 9, 12, 19, 24]

labels:
  exposure_offset_us: 5000  # From the time in a frame's name to what it shows. The thesis has 0.

checks:
  max_unreadable_share: 0.1  # Of a dataset's recordings; more stop the run. One never does.

# Every `training` below takes these keys, besides those that it shows:
#   epochs             at most
#   batch_size         samples per step of the optimiser
#   micro_batch        samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch
#   epoch_samples      samples drawn per epoch; 0: each once
#   check_every        epochs between checks on the validation samples
#   patience           stop after this many checks without gain; 0: never
#   schedule           constant, cosine, or plateau (with plateau_factor and plateau_patience)
#   clip_norm          the gradient's greatest norm; 0: any
#   mixed_precision    16-bit arithmetic, on GPUs and on CPUs that have bfloat16
#   threads            CPU threads, at most the machine's cores. It does not follow -j.

annotator:  # The U-Net that finds the pupil in frames.
  validation_share: 0.2  # Of the labelled frames. Thesis.
  training:  # Thesis, but for the batch size.
    batch_size: 16
    optimiser: adam
    learning_rate: 0.002
    weight_decay: 0.00001
    mixed_precision: true

annotation:  # A frame whose pupil is outside these limits is left out. Ours.
  min_axis_px: 8
  max_axis_px: 90
  min_aspect: 0.3  # Minor over major axis.

split:  # Of the training users' samples. Thesis: 10,000 each of 60,000.
  validation_share: 0.1666666667
  seen_share: 0.1666666667  # For the test on seen users.

donut:
  thickness_px: 5  # Of the band along the pupil's outline. Thesis.

sits:  # The time surface that PupilUNet sees. Thesis.
  window_events: 5000
  decay: 0.001  # Per event of age.

detector:  # PupilUNet.
  simam: true  # Attention on the skip connections. Thesis.
  simam_lambda: 0.0001  # Ours.
  pretrained: true  # Start from MobileNetV3-Small's ImageNet weights. Thesis.
  dropout: 0.1  # Ours.
  augment: true  # Random scale, rotation, mirroring and noise. Ours.
  loss:  # A weight of 0 switches its term off.
    confidence_weighting: true  # Thesis.
    dice_weight: 0.375  # Thesis.
    focal_weight: 17.5  # Thesis.
    boundary_weight: 0.086  # Thesis.
    focal_gamma: 2  # Ours.
    focal_alpha: 0.5  # The weight of the donut's pixels; the rest get 1 - alpha. Ours.
  training:
    optimiser: adamw  # Thesis.
    learning_rate: 0.001  # Thesis.
    weight_decay: 0.01  # Ours.
    schedule: plateau  # Thesis.
    plateau_factor: 0.5  # The rate is multiplied by this on a plateau. Ours.
    plateau_patience: 1  # A plateau is more than this many checks without gain. Ours.
    patience: 3  # Thesis.
    mixed_precision: true  # Thesis.

thesis_detector:  # From PupilUNet's probabilities to an ellipse.
  threshold: 0.9  # An event is on the pupil's edge above this probability. Thesis.
  fit_percentile: 10  # Of those, this many percent, the least sure, are dropped. Ours.
  min_events: 10  # Fewer give no ellipse. Ours.
  min_score: 0.85  # Nor do events that fit their ellipse worse than this. Ours.
  limits:  # An ellipse outside these is a miss. Ours.
    min_axis_px: 8
    max_axis_px: 90
    min_aspect: 0.3

thesis_tracker:
  update_events: 500  # Thesis.
  ring_inner: 0.8  # Candidates lie between these scales of the template. Thesis.
  ring_outer: 1.2
  min_score: 0.95  # An update with a lower fit score is rejected. Thesis.
  min_candidates: 10  # So is one with fewer candidates. Ours.
  tolerance_px: 0.01  # The iteration ends at a step this small. Ours.
  max_iterations: 20  # Ours.

# The default tracker's model, for the target `weights` and for comparison.retrain_default.
# These are the settings of the weights that ship. All are ours.
clips:
  clips: 1920  # Simulated, each of another subject and camera. Beyond 960, eyes blink often.
  jobs: 16  # They are simulated in this many parts.
default_model:
  recorded_share: 0.25  # Of each batch, from datasets instead of clips.
  training:  # With over 960 clips it runs twice: without those beyond, then on all.
    epochs: 30
    epoch_samples: 80000
    batch_size: 128
    optimiser: muon
    learning_rate: 0.004
    weight_decay: 0.05
    schedule: cosine
    clip_norm: 2
    threads: 1

# Gaze, after Kanno and Isogawa (2024). The paper gives no sizes, so a value is ours unless marked.
event_frames:
  events: 3000  # In one voxel grid. 1000 gives about the paper's 200 frames a second.
  bins: 2  # Frames per grid.
  cell_px: 8  # The side of the square of pixels that a frame sums into one value.
blink_box:  # Its edges, as fractions of the sensor's width and height.
  left: 0.1
  right: 0.9
  top: 0.4
  bottom: 0.6
  threshold: 0.8  # A grid with more than this share of its events in the box is a blink.
gaze_targets:
  arrival_ms: 400  # Frames have no label for this long after the target jumps,
  settle_ms: 600  # and are not scored for this long.
  validation_share: 0.1  # Of each stimulus, just before the test part.
  test_share: 0.2  # Of each stimulus, from its end.
cnn_lstm:
  channels: 8  # Of the convolution.
  kernel_cells: 4
  stride_cells: 2
  pool: 2
  hidden: 64  # The LSTM's size.
  sequence_frames: 64  # In one training sample, which is the next piece of a stream.
  memory_frames: 3000  # A stream's mean length, and the slowest LSTM cell's first memory.
  shift_cells: 3  # Across users, streams are mirrored at random, shifted by up to this,
  zoom: 1.16  # zoomed in or out by up to about this factor,
  turn_deg: 6  # and turned by an angle with this standard deviation.
across_users:  # One CNN-LSTM from the `train` users. Adam and its first rate are the paper's.
  training:
    {optimiser: adam, learning_rate: 0.001, schedule: cosine, weight_decay: 0, clip_norm: 1,
     threads: 1}
within_user:  # One for each `unseen` user, from that user's training part.
  training:
    {optimiser: adam, learning_rate: 0.001, schedule: cosine, weight_decay: 0, clip_norm: 1,
     threads: 1}

# Amounts of work. A key that is also set above, or in your own file, has that value at any scale.
scales:
  demo:  # Minutes on two cores.
    simulated_users:
      ev_eye: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 44, 45, 46]
      angelopoulos: [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]
    simulation:  # What is recorded of each simulated EV-Eye user.
      eyes: [left]
      sessions: ["2_0_1"]  # Of 1_0_2, 2_0_1 and 2_0_2. The last digit: 1 saccades, 2 pursuit.
      duration_s: 10
      label_every: 10  # Frames from one label to the next.
    annotator:
      encoder: mobilenet_v2  # Any of segmentation-models-pytorch's; trained from scratch.
      decoder_channels: [32, 16, 8]  # One per level.
      crop_px: 96  # Train on squares this wide, which is quicker; 0: whole frames.
      training: {epochs: 10, epoch_samples: 960, micro_batch: 0, check_every: 2, threads: 2}
    samples:  # Frames to annotate, at most.
      frames: 2400  # Of the training users.
      unseen_frames: 500
    detector:
      crop_px: 96  # As for the annotator.
      whole_epochs: 2  # With crops, this many last epochs see the whole sensor.
      validation_samples: 48  # At most, per check.
      training:
        {epochs: 12, epoch_samples: 1200, batch_size: 16, micro_batch: 0, check_every: 3, threads: 2}
    comparison:
      max_recordings: 5  # Tracked per dataset, the thesis's own and unseen users first; 0: all.
      retrain_default: false  # Also train the default tracker's model on this run's samples.
    gaze_simulation:  # What each simulated Angelopoulos user is shown.
      targets: 40  # Of the 11 x 11 grid.
      dwell_s: 1  # On each.
      pursuit_s: 8
    across_users:
      training: {epochs: 10, epoch_samples: 4000, batch_size: 8}
    within_user:
      training: {epochs: 10, epoch_samples: 240, batch_size: 8}

  full:  # The thesis's.
    simulated_users:
      ev_eye:
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
         44, 45, 46, 47, 48]
      angelopoulos:
        [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]
    simulation:
      eyes: [left, right]
      sessions: ["1_0_2", "2_0_1"]
      duration_s: 35
      label_every: 10
    annotator:
      encoder: vgg13_bn
      decoder_channels: [256, 128, 64, 32, 16]
      crop_px: 0
      training: {epochs: 70, epoch_samples: 0, micro_batch: 8, check_every: 5, threads: 8}
    samples:
      frames: 60000
      unseen_frames: 10000
    detector:
      crop_px: 0
      whole_epochs: 0
      validation_samples: 10000
      training:
        {epochs: 50, epoch_samples: 0, batch_size: 192, micro_batch: 32, check_every: 1, threads: 8}
    comparison:
      max_recordings: 0
      retrain_default: true
    gaze_simulation: {targets: 121, dwell_s: 1.5, pursuit_s: 30}
    across_users:
      training: {epochs: 30, epoch_samples: 16000, batch_size: 32}
    within_user:
      training: {epochs: 20, epoch_samples: 2000, batch_size: 16}
