"""The pre-processor of case 02, and the model, transform and schemas of case 03."""

from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from fastjsonl import validate_md5_sidecar


class Assay(BaseModel):
    assay_id: str
    ph: float
    exclude: bool = False
    metrics: list[str] = []


def fan_out(assay: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    if assay["exclude"]:
        return {}
    key = {"assay_id": assay["assay_id"].upper()}
    return {
        "assays": [key | {"ph": assay["ph"], "ph_bucket": "acidic" if assay["ph"] < 7 else "neutral_or_basic"}],
        "assay_metrics": [key | {"metric": metric} for metric in assay["metrics"]],
    }


def required(**types: pa.DataType) -> pa.Schema:
    return pa.schema(pa.field(name, kind, nullable=False) for name, kind in types.items())


FILE_PREPROCESSORS = [validate_md5_sidecar]
ENTITY_MODELS = {"assays": Assay}
TABLE_TRANSFORMS = {"assays": fan_out}
OUTPUT_SCHEMAS = {
    "assays": required(assay_id=pa.string(), ph=pa.float64(), ph_bucket=pa.string()),
    "assay_metrics": required(assay_id=pa.string(), metric=pa.string()),
}
