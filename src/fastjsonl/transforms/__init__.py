"""Reshaping of raw records before validation: simple operations, then JSONata, then a function."""

from fastjsonl.transforms.expression import ExpressionError
from fastjsonl.transforms.transform import Reshaped, Transform, load_transform

__all__ = ["ExpressionError", "Reshaped", "Transform", "load_transform"]
