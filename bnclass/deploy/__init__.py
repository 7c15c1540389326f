"""A fitted model as ONNX, JavaScript, a calculator page or a folder of plain files."""

from bnclass.deploy.api import export, export_model, is_folder
