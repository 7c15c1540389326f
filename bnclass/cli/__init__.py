"""Thin commands over the Python API. Each imports what it needs when it runs, so help is quick."""

from bnclass.cli.app import main

__all__ = ["main"]
