"""One module per section. Its `build` gives what the template of the same name lays out."""
