"""The models of cases 01 and 02. No input has a folder for `unpopulated`."""

from pydantic import BaseModel


class Sample(BaseModel):
    sample_id: str
    ph: float
    biome: str = "terrestrial"
    tags: list[str] = []


class Instrument(BaseModel):
    instrument_id: str
    platform: str
    active: bool = True


ENTITY_MODELS = {"samples": Sample, "instruments": Instrument, "unpopulated": Instrument}
