"""From events to pupil ellipses, with NumPy, Numba and ONNX Runtime alone."""
