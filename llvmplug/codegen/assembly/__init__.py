"""A light model of assembly text, and the passes over it."""
