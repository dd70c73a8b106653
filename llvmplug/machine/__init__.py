"""Decoding, CPU models and the simulator. Internal: names here may change."""
