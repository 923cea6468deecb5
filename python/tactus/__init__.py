"""Runs tensor graphs on the CPU inside a deadline. docs/python.md is the guide."""

from ._library import Error, version
from .command import Plan
from .model import Model, Stream, load
from .ports import Knob, Port
from .pytorch import Export, from_torch

__version__ = version
__all__ = ["Error", "Export", "Knob", "Model", "Plan", "Port", "Stream", "from_torch", "load"]
