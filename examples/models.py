"""The models of a small shop: fastjsonl ingest -i examples/shop -o out -m examples/models.py"""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt


class Customer(BaseModel):
    customer_id: str
    country: Annotated[str, Field(pattern="^[A-Z]{2}$")]
    joined: date
    newsletter: bool = False


class Item(BaseModel):
    sku: str
    quantity: PositiveInt
    price: Annotated[Decimal, Field(max_digits=8, decimal_places=2)]


class Order(BaseModel):
    order_id: int
    customer_id: str
    placed_at: datetime
    status: Literal["open", "paid", "shipped"]
    items: list[Item]
    coupon: str | None = None


ENTITY_MODELS = {"customers": Customer, "orders": Order}
