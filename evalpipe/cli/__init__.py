"""The command line."""

from evalpipe.cli.commands import main

__all__ = ["main"]
