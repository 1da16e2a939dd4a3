"""Tracks as files, as BIDS and over Lab Streaming Layer."""
