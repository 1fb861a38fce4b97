"""format_1/ was written by version 0.1.0, and must never be written again: users have datasets like it.

It took two loads, with a renamed file, a refused one, a duplicate, a reject, and a half-written last line.
"""

import shutil
from pathlib import Path

import pytest

import fastjsonl
from tests.datasets.support import append, places
from tests.support import Site, lines

SETTINGS = {"sort_by": "id", "unique_by": "id"}


@pytest.fixture
def site(tmp_path):
    return Site(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "site"))


def test_it_opens_with_its_plan_and_its_files_recognized(site):
    plan = fastjsonl.plan(site.input, site.output, models=site.models, **SETTINGS)
    assert (plan.action, plan.objection, [file.state for file in plan.files]) == ("add", None, ["done", "done", "new"])
    assert fastjsonl.rejects(site.output).total == 3


def test_it_takes_a_further_load_and_a_replay(site):
    append(site, "t/b.jsonl", b'"name": "fir"}\n')
    site.write("t/c.jsonl", lines({"id": 1, "name": "again"}, {"id": 2, "name": "elm"}))
    assert site.ingest(**SETTINGS).scan("t").collect()["name"].to_list() == ["oak", "elm", "ash", "fir"]
    assert places(site) == [("t/old.jsonl", 2)]
    site.models.write_text(site.models.read_text().replace("name: str", "name: str | None"))
    assert fastjsonl.replay(site.output, models=site.models, **SETTINGS).load == 4
    assert (site.column("id"), places(site)) == ([1, 2, 3, 4, 5], [])
