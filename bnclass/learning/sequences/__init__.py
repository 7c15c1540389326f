"""Fit the tables of a dynamic network."""
