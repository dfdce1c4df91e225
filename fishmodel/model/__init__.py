"""The IR: a checked Spec and a table make a frozen Model."""

from fishmodel.model.build import build_model
from fishmodel.model.model import Model, Response

__all__ = ["Model", "Response", "build_model"]
