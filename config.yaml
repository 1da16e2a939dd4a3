# Every setting of the workflow. To change a few, put them in a file of your own:
#
#     snakemake -j8 report --configfile mine.yaml

# The folders of the unpacked datasets; see docs/datasets.md. Each is optional. EV-Eye and the
# Angelopoulos dataset are simulated when they are not given.
ev_eye: null
e_track: null
angelopoulos: null
three_et: null
ini30: null
own_data: null  # Your own recordings, as FOLDER/PARTICIPANT/NAME.EXT.

results: results  # The folder that everything is written to.
scale: null  # demo or full; see `scales` at the end. By default, full when ev_eye is given.
seed: 0  # Of the simulation, every random split and every training.
use_gpu: true  # If there is one. With false, all runs on the CPU and no cluster job asks for a GPU.

users:  # Models learn from `train`. Headline figures are those of `unseen`.
  ev_eye:  # The thesis trains on 24 users.
    train: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
    unseen: [44, 45, 46, 47, 48]
  angelopoulos:  # And E-Track, which shows the same people.
    train: [1, 2, 3, 4, 6, 7, 8, 10, 11, 13, 14, 15, 16, 17, 18, 20, 21, 22, 23, 25, 26, 27]
    unseen: [5, 9, 12, 19, 24]
  # own_data: {unseen: [Ada]}  # By default, the last fifth by name; the others are trained on.

# Amounts of work, where they differ from the defaults at the end of this file. A key that you set
# outside `scales`, here or in your own file, has your value at any scale.
scales:
  demo:  # Minutes on two cores.
    simulated_users:  # Who stands in for a dataset that is not given.
      ev_eye: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 44, 45, 46]
      angelopoulos: [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]
    annotator:
      encoder: mobilenet_v2
      decoder_channels: [32, 16, 8]
      crop_px: 96
      training: {epochs: 10, epoch_samples: 960, micro_batch: 0, check_every: 2}
    samples: {frames: 2400, unseen_frames: 500}
    detector:
      crop_px: 96
      whole_epochs: 2
      validation_samples: 48
      training: {epochs: 12, epoch_samples: 1200, batch_size: 16, micro_batch: 0, check_every: 3}
    comparison: {max_recordings: 5}
    gaze_simulation: {targets: 40, dwell_s: 1, pursuit_s: 8}
    within_user:
      training: {epoch_samples: 240}

  full:  # The thesis's.
    simulated_users:
      ev_eye:
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
         44, 45, 46, 47, 48]
      angelopoulos:
        [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]
    simulation: {eyes: [left, right], sessions: ["1_0_2", "2_0_1"], duration_s: 35}
    annotator:
      training: {threads: 8}
    detector:
      training: {threads: 8}
    comparison: {retrain_default: true}
    across_users:
      training: {epochs: 30, epoch_samples: 16000, batch_size: 32}
    within_user:
      training: {epochs: 20, epoch_samples: 2000, batch_size: 16}

# The other keys follow, each with its default and, where it matters, whether that is from the
# thesis (Liu 2025) or ours. To change one, uncomment it and the keys that it stands under.
# `annotation` limits the pupils that the annotator may find in frames. `across_users` is one
# CNN-LSTM from the `train` users, and `within_user` one for each `unseen` user.
# --- Written by tools/explain_settings.py from the settings classes. ---

# labels:  # When a frame's label holds.
#   # From the time in a frame's name to the moment that it shows. The thesis has 0.
#   exposure_offset_us: 5000

# checks:  # How much damage a dataset may have before the run stops.
#   # Of a dataset's recordings. One is always tolerated, unless it is the only one.
#   max_unreadable_share: 0.1

# simulation:  # What is recorded of each simulated user of EV-Eye's headset.
#   eyes: [left]
#   # The labelled ones. The last digit gives the stimulus: 1 saccades, 2 pursuit.
#   sessions: ['2_0_1']
#   duration_s: 10.0  # Of each recording.
#   label_every: 10  # Frames from one label to the next. EV-Eye has 100.

# annotator:  # The U-Net that labels frames.
#   encoder: vgg13_bn  # Any of segmentation-models-pytorch's; trained from scratch.
#   decoder_channels: [256, 128, 64, 32, 16]  # One per level.
#   validation_share: 0.2  # Of the labelled frames. Thesis.
#   crop_px: 0  # Train on squares this wide, which is quicker; 0: whole frames. Ours.
#   training:  # Thesis, but for the batch size.
#     epochs: 70  # At most.
#     batch_size: 16  # Samples per step of the optimiser.
#     micro_batch: 8  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
#     epoch_samples: 0  # Samples drawn per epoch; 0: each training sample once.
#     optimiser: adam  # adam, adamw or muon.
#     learning_rate: 0.002
#     weight_decay: 1.0e-05
#     schedule: constant  # constant, plateau or cosine.
#     plateau_factor: 0.5  # The rate is multiplied by this on a plateau,
#     plateau_patience: 1  # which is more than this many checks without gain.
#     check_every: 5  # Epochs between checks on the validation samples.
#     patience: 0  # Stop after this many checks without gain; 0: never.
#     clip_norm: 0.0  # The gradient's greatest norm; 0: any.
#     mixed_precision: true  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
#     threads: 2  # CPU threads. Not from -j, as the rounding of sums depends on it.
#     start_from: null  # An .onnx file that this stage wrote, to train on from; null: start afresh.

# # Which ellipses can be a pupil, on a 346x260 sensor. Ours: the thesis gives no values.
# annotation:
#   min_axis_px: 8.0  # EV-Eye's labelled pupils are 16 to 48 px across.
#   max_axis_px: 90.0
#   min_aspect: 0.3  # Minor over major axis; EV-Eye's lowest is 0.33.

# samples:  # How many frames are annotated, at most.
#   frames: 60000  # Of the training users. Thesis.
#   unseen_frames: 10000  # Of the unseen users. Ours.

# split:  # How the training users' samples are divided at random. What is left is trained on.
#   validation_share: 0.16666666666666666  # Thesis: 10,000 of 60,000.
#   seen_share: 0.16666666666666666  # For the test on seen users. Thesis.

# donut:  # The band along the pupil's outline that PupilUNet learns to mark.
#   thickness_px: 5.0  # Thesis.

# sits:  # The speed-invariant time surface. A trained model carries its own.
#   window_events: 5000  # Thesis.
#   decay: 0.001  # Per event of age. Thesis.

# detector:  # The detector's network and its training.
#   simam: true  # Attention on the skip connections. Thesis.
#   simam_lambda: 0.0001  # Ours.
#   pretrained: true  # Start from MobileNetV3-Small's ImageNet weights. Thesis.
#   dropout: 0.1  # Ours.
#   augment: true  # Random scale, rotation, mirroring and noise. Ours.
#   crop_px: 0  # Train on squares this wide, which is quicker; 0: the whole sensor. Ours.
#   whole_epochs: 0  # With crops, this many last epochs see the whole sensor. Ours.
#   validation_samples: 10000  # At most, per check.
#   loss:
#     confidence_weighting: true  # Thesis.
#     dice_weight: 0.375  # Thesis.
#     focal_weight: 17.5  # Thesis.
#     boundary_weight: 0.086  # Thesis.
#     focal_gamma: 2.0  # Ours.
#     focal_alpha: 0.5  # The weight of the donut's pixels; the rest get 1 - alpha. Ours.
#   training:  # Thesis, but for the weight decay and the plateau's factor and length.
#     epochs: 50  # At most.
#     batch_size: 192  # Samples per step of the optimiser.
#     micro_batch: 32  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
#     epoch_samples: 0  # Samples drawn per epoch; 0: each training sample once.
#     optimiser: adamw  # adam, adamw or muon.
#     learning_rate: 0.001
#     weight_decay: 0.01
#     schedule: plateau  # constant, plateau or cosine.
#     plateau_factor: 0.5  # The rate is multiplied by this on a plateau,
#     plateau_patience: 1  # which is more than this many checks without gain.
#     check_every: 1  # Epochs between checks on the validation samples.
#     patience: 3  # Stop after this many checks without gain; 0: never.
#     clip_norm: 0.0  # The gradient's greatest norm; 0: any.
#     mixed_precision: true  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
#     threads: 2  # CPU threads. Not from -j, as the rounding of sums depends on it.
#     start_from: null  # An .onnx file that this stage wrote, to train on from; null: start afresh.

# thesis_detector:  # From the network's probabilities to an ellipse.
#   threshold: 0.9  # An event is on the pupil's edge above this probability. Thesis.
#   fit_percentile: 10.0  # Of those, this many percent, the least sure, are dropped. Ours.
#   min_events: 10  # Fewer than this give no ellipse. Ours.
#   min_score: 0.85  # Nor do events that fit their ellipse worse than this. Ours.
#   limits:  # An ellipse outside these is a miss.
#     min_axis_px: 8.0  # EV-Eye's labelled pupils are 16 to 48 px across.
#     max_axis_px: 90.0
#     min_aspect: 0.3  # Minor over major axis; EV-Eye's lowest is 0.33.

# thesis_tracker:  # The template updater, and when it hands back to the detector.
#   update_events: 500  # Thesis.
#   ring_inner: 0.8  # Candidates lie between these scales of the template. Thesis.
#   ring_outer: 1.2
#   min_score: 0.95  # An update with a lower fit score is rejected. Thesis.
#   min_candidates: 10  # So is one with fewer candidates. Ours.
#   tolerance_px: 0.01  # The iteration ends at a step this small. Ours.
#   max_iterations: 20  # Ours.

# clips:  # The simulated part of the default model's training data.
#   clips: 2560  # Each of another subject, 1.5 s long.
#   jobs: 16  # The clips are simulated in this many parts.
#   blink_share: 0.3  # Of the clips, in which the eye blinks about once a second.
#   traces: null  # The folder of IRF's gaze traces, which some clips then repeat.

# # The default tracker's network, for `weights` and comparison.retrain_default. All is ours.
# default_model:
#   recorded_share: 0.18  # Of each batch, from datasets instead of simulated clips.
#   training:
#     epochs: 16  # At most.
#     batch_size: 192  # Samples per step of the optimiser.
#     micro_batch: 0  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
#     epoch_samples: 200000  # Samples drawn per epoch; 0: each training sample once.
#     optimiser: muon  # adam, adamw or muon.
#     learning_rate: 0.003
#     weight_decay: 0.05
#     schedule: cosine  # constant, plateau or cosine.
#     plateau_factor: 0.5  # The rate is multiplied by this on a plateau,
#     plateau_patience: 1  # which is more than this many checks without gain.
#     check_every: 1  # Epochs between checks on the validation samples.
#     patience: 0  # Stop after this many checks without gain; 0: never.
#     clip_norm: 2.0  # The gradient's greatest norm; 0: any.
#     mixed_precision: true  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
#     threads: 1  # CPU threads. Not from -j, as the rounding of sums depends on it.
#     start_from: null  # An .onnx file that this stage wrote, to train on from; null: start afresh.

# default_filter:  # The fitting of the default tracker's filter, once its network is trained.
#   sequences: 160  # Simulated, each of another subject, 3 s long.
#   steps: 120

# adaptation:  # The target `adapt`, which fits the default tracker to `own_data`. All is ours.
#   held_out_share: 0.25  # Of the labels, in the trial.
#   rig_share: 0.6  # Of each batch; the rest is simulated.
#   clips: 48  # Simulated subjects, on whom the network must answer as it did before.
#   sequences: 6  # Simulated subjects, to whom the filter is fitted beside the rig.
#   filter_steps: 60
#   # On all labels; the trial before it is half as long. start_from: null is the shipped model.
#   training:
#     epochs: 6  # At most.
#     batch_size: 48  # Samples per step of the optimiser.
#     micro_batch: 0  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
#     epoch_samples: 6000  # Samples drawn per epoch; 0: each training sample once.
#     optimiser: adamw  # adam, adamw or muon.
#     learning_rate: 0.0005
#     weight_decay: 0.0
#     schedule: cosine  # constant, plateau or cosine.
#     plateau_factor: 0.5  # The rate is multiplied by this on a plateau,
#     plateau_patience: 1  # which is more than this many checks without gain.
#     check_every: 1  # Epochs between checks on the validation samples.
#     patience: 0  # Stop after this many checks without gain; 0: never.
#     clip_norm: 2.0  # The gradient's greatest norm; 0: any.
#     mixed_precision: true  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
#     threads: 2  # CPU threads. Not from -j, as the rounding of sums depends on it.
#     start_from: null  # An .onnx file that this stage wrote, to train on from; null: start afresh.

# comparison:  # Which trackers are compared, and on how much.
#   # Per dataset, the thesis's test recording and the unseen users first; 0: all.
#   max_recordings: 0
#   # Also train the default tracker's model on this run's samples, and score that.
#   retrain_default: false

# gaze_simulation:  # What each simulated user of the Angelopoulos rig is shown.
#   targets: 121  # Of the 11 x 11 grid. The first nine are its corners, edge centres and centre.
#   dwell_s: 1.5  # On each.
#   pursuit_s: 30.0  # Of following a moving target.

# event_frames:  # How events become frames for the gaze stages. All values are ours.
#   # In one voxel grid. 1000 would give about the paper's 200 frames a second, but learns less.
#   events: 3000
#   bins: 2  # Of time in a grid. Each is one frame.
#   cell_px: 8  # The side of the square of pixels that a frame sums into one value.

# # The box near the centre, with its edges as fractions of the sensor's width and height.
# blink_box:
#   left: 0.1  # Ours, as are the rest.
#   right: 0.9
#   top: 0.4
#   bottom: 0.6
#   threshold: 0.8  # A grid with more than this share of its events in the box is a blink.

# gaze_targets:  # Which moments of a recording have a gaze label, and how one user's are divided.
#   # After the target jumps, the eye is on its way for this long. Such frames have no label.
#   arrival_ms: 400
#   # A small correction may still follow, so frames are only scored from this long after.
#   settle_ms: 600
#   validation_share: 0.1  # Of each stimulus's length, taken just before the test part.
#   test_share: 0.2  # Of each stimulus's length, taken from its end.

# cnn_lstm:  # The CNN-LSTM's sizes, and its training samples. All are ours.
#   channels: 8  # Of the convolution.
#   kernel_cells: 4  # Its width.
#   stride_cells: 2  # Its step.
#   pool: 2  # The width of the pooling after it.
#   hidden: 64  # The LSTM's size.
#   # The length of one training sample, which is as far back as gradients reach.
#   sequence_frames: 64
#   # How long a training stream lasts on average, and the slowest LSTM cell remembers at first.
#   memory_frames: 3000
#   # Across users, training streams are mirrored at random, shifted by up to this many cells,
#   shift_cells: 3
#   zoom: 1.16  # zoomed in or out by up to about this factor,
#   turn_deg: 6.0  # and turned by an angle with this standard deviation.

# across_users:  # The training under one protocol. The paper gives only Adam and its learning rate.
#   training:
#     epochs: 10  # At most.
#     batch_size: 8  # Samples per step of the optimiser.
#     micro_batch: 0  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
#     epoch_samples: 4000  # Samples drawn per epoch; 0: each training sample once.
#     optimiser: adam  # adam, adamw or muon.
#     learning_rate: 0.001
#     weight_decay: 0.0
#     schedule: cosine  # constant, plateau or cosine.
#     plateau_factor: 0.5  # The rate is multiplied by this on a plateau,
#     plateau_patience: 1  # which is more than this many checks without gain.
#     check_every: 1  # Epochs between checks on the validation samples.
#     patience: 0  # Stop after this many checks without gain; 0: never.
#     clip_norm: 1.0  # The gradient's greatest norm; 0: any.
#     mixed_precision: true  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
#     threads: 1  # CPU threads. Not from -j, as the rounding of sums depends on it.
#     start_from: null  # An .onnx file that this stage wrote, to train on from; null: start afresh.

# within_user:  # The training under one protocol. The paper gives only Adam and its learning rate.
#   training:
#     epochs: 10  # At most.
#     batch_size: 8  # Samples per step of the optimiser.
#     micro_batch: 0  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
#     epoch_samples: 4000  # Samples drawn per epoch; 0: each training sample once.
#     optimiser: adam  # adam, adamw or muon.
#     learning_rate: 0.001
#     weight_decay: 0.0
#     schedule: cosine  # constant, plateau or cosine.
#     plateau_factor: 0.5  # The rate is multiplied by this on a plateau,
#     plateau_patience: 1  # which is more than this many checks without gain.
#     check_every: 1  # Epochs between checks on the validation samples.
#     patience: 0  # Stop after this many checks without gain; 0: never.
#     clip_norm: 1.0  # The gradient's greatest norm; 0: any.
#     mixed_precision: true  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
#     threads: 1  # CPU threads. Not from -j, as the rounding of sums depends on it.
#     start_from: null  # An .onnx file that this stage wrote, to train on from; null: start afresh.
