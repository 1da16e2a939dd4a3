"""The U-Net that finds the pupil in frames."""

from evpupil.learning.annotator.training import train_annotator as train_annotator
