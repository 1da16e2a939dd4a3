# The least work that still takes every stage through its real code. The models learn nothing.
scale: demo
simulated_users:
  ev_eye: [1, 44]
  angelopoulos: []
simulation: {duration_s: 1.2, label_every: 3}
annotator:
  training: {epochs: 2, check_every: 1, threads: 1}
samples: {frames: 20, unseen_frames: 10}
detector:
  pretrained: false
  whole_epochs: 0
  training: {epochs: 2, batch_size: 4, epoch_samples: 8, threads: 1}
comparison: {max_recordings: 1}
