"""Functions and classes for transform files to name."""

LIMIT = 3


def weigh(record, *, unit="g"):
    if record["grams"] == 0:
        return None
    return {"weight": f"{1000 // record['grams']} per {unit}"}


def invert(record):
    return {"inverse": 1 / record["n"]}


def repeat(record):
    return [{"copy": number} for number in range(record["times"])]


def count_down(record):
    for number in range(record["from"], record["to"], -1):
        yield {"share": 6 // number}


def rank(records, **kwargs):
    ordered = sorted(records, key=lambda record: record[kwargs.get("by", "score")], reverse=True)
    return [record | {"rank": place} for place, record in enumerate(ordered, start=1)]


async def fetch(record):
    return record


class Callable:
    def __call__(self, records, **kwargs):
        return [{"via": "__call__", **kwargs}]


class Runner(Callable):
    def run(self, records, **kwargs):
        return [{"via": "run", **kwargs}]


class Optimizer(Runner):
    def optimize(self, records, **kwargs):
        return [{"via": "optimize", **kwargs}]


class Idle:
    pass


class Needy(Runner):
    def __init__(self, budget):
        self.budget = budget
