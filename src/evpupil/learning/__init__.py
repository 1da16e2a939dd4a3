"""Networks, losses, the training loop and export. The only package that imports PyTorch."""
