"""PupilUNet, the thesis's detector, and the batches that it takes."""
