"""The figures that the two papers report, quoted and not rerun.

Liu (2025), tables 4.1 and 4.2 and section 4.1.1, on EV-Eye at 346x260; Kanno and Isogawa (2024),
tables 1 to 3, on the Angelopoulos dataset.
"""

DATASET, METHODS = "ev_eye", ("unet", "thesis")
"""What the thesis measured on, and the methods of ours that rebuild its own."""

THESIS = [
    # Task, measure, the metric of ours that is counted the same way, and the thesis's figure.
    ("annotator", "Centre error (px)", "error_px", "0.61"),
    ("annotator", "P1 (%)", "p1", "86.4"),
    ("annotator", "P3 (%)", "p3", "100"),
    ("detector", "Centre error of those found (px)", "error_px", "1.96"),
    ("detector", "Found (%)", "found", "86.5"),
    ("detector", "P3 of those found (%)", "p3_found", "85.7"),
    ("detector", "P5 of those found (%)", "p5_found", "96.3"),
    ("detector", "P10 of those found (%)", "p10_found", "99.5"),
    ("detector", "P5 of all samples (%), which we derive", "p5", "83.3"),
    ("detector", "Dice", "dice", "0.863"),
    ("detector", "IoU", "iou", "0.770"),
    ("detector", "Events to ellipse (ms)", "latency_ms", "80"),
    ("tracker", "P5 (%)", "p5", "85.2"),
    ("tracker", "P10 (%)", "p10", "96.3"),
    ("tracker", "Slices that ran the detector (%)", "detections", "38.6"),
    ("tracker", "One detection (ms)", "detect_ms", "28.1"),
    ("tracker", "One update (ms)", "update_ms", "1.04"),
]

GAZE = {
    # Method: MSE within a user, MSE across users, milliseconds an inference.
    "CNN-LSTM": ("0.030", "0.033", "27"),
    "CNN-LSTM without blink skipping": ("0.032", "0.037", "26"),
    "Angelopoulos et al.": ("0.043", "0.051", "21"),
    "Tan et al.": ("0.061", "0.069", "52"),
}
