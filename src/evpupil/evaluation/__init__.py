"""Scoring runs. Each writes a folder with a tidy table, and `tables.join_metrics` joins those."""
