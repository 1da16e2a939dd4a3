"""The thesis's method (Liu 2025): a segmentation detector and a template updater."""
