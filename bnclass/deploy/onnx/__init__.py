"""A program as an ONNX graph, in standard operators."""

from bnclass.deploy.onnx.model import serialised
