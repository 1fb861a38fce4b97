from pydantic import BaseModel


class Row(BaseModel):
    id: int
    name: str


ENTITY_MODELS = {"t": Row}
