"""A transform that makes of each order one row of `nested` and a row of `items` for each item."""

from typing import Any

import pyarrow as pa


def split_order(order: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    summary = {
        "order_id": order["order_id"],
        "placed_at": order["placed_at"],
        "status": order["status"],
        "customer_id": order["customer"]["customer_id"],
        "total": sum(item["quantity"] * item["price"] for item in order["items"]),
    }
    return {"nested": [summary], "items": [{"order_id": order["order_id"], **item} for item in order["items"]]}


def _required(**types: pa.DataType) -> pa.Schema:
    return pa.schema(pa.field(name, type_, nullable=False) for name, type_ in types.items())


TABLE_TRANSFORMS = {"nested": split_order}

OUTPUT_SCHEMAS = {
    "nested": _required(
        order_id=pa.int64(),
        placed_at=pa.timestamp("us", "UTC"),
        status=pa.string(),
        customer_id=pa.int64(),
        total=pa.float64(),
    ),
    "items": _required(order_id=pa.int64(), sku=pa.string(), quantity=pa.int64(), price=pa.float64()),
}
