"""Kanno and Isogawa's CNN-LSTM, and its training."""
