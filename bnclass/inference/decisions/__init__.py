"""Optimal policies of an influence diagram, and questions about its chance nodes."""
