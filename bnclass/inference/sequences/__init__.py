"""Inference in a dynamic network: the engine answers each step, and a sweep joins the steps."""
