"""The U-Net that finds the pupil in frames."""
