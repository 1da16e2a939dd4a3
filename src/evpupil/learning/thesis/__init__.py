"""PupilUNet, the thesis's detector, and its training."""
