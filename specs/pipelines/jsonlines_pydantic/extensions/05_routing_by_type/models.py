from typing import Annotated, Literal

from pydantic import BaseModel, Field, RootModel


class Click(BaseModel):
    kind: Literal["click"]
    page: str


class Purchase(BaseModel):
    kind: Literal["purchase"]
    cents: int
    coupon: str | None = None


ENTITY_MODELS = {"events": RootModel[Annotated[Click | Purchase, Field(discriminator="kind")]]}
