"""Schema contracts: what a table's consumer needs, and whether a schema gives it."""

from fastjsonl.schema.contracts.definition import DataType, SchemaDefinition, SchemaField
from fastjsonl.schema.contracts.validator import SchemaValidator, ValidationIssue, ValidationResult, ValidationSeverity

__all__ = [
    "DataType",
    "SchemaDefinition",
    "SchemaField",
    "SchemaValidator",
    "ValidationIssue",
    "ValidationResult",
    "ValidationSeverity",
]
