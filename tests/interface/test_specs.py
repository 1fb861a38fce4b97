import re
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml
from pydantic.version import version_short

from fastjsonl import REJECTED_PYARROW_SCHEMA
from tests.support import ROOT

CASES = {
    path.parent: yaml.safe_load(path.read_text("utf-8").replace("PYDANTIC_VERSION", version_short()))
    for path in sorted((ROOT / "specs").rglob("case.yaml"))
}


def spelled(field):
    kind = (field.metadata or {}).get(b"pydantic_type")
    return f"{field.type}{'' if field.nullable else ' not null'}{f' ({kind.decode()})' if kind else ''}"


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_the_command_gives_what_the_case_expects(folder, tmp_path):
    case, settings = CASES[folder], folder / "settings.toml"
    program = Path(sysconfig.get_path("scripts")) / "jsonlines_pydantic"
    command = [program, "-c", settings, "-i", folder / "input", "-o", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == case["exit_status"], done.stderr
    for message in case.get("messages", ()):
        assert message in done.stderr
    if "report" not in case:
        assert not any(tmp_path.iterdir())
        return

    dataset = tmp_path / tomllib.loads(settings.read_text()).get("dataset_name", "")
    report = yaml.safe_load((dataset / "report.txt").read_text())
    assert {key: report[key] for key in case["report"]} == case["report"]
    tables = {path.name: pq.read_table(path) for path in dataset.glob("[!.]*") if path.is_dir()}
    assert tables.keys() == {*case["tables"], "_rejected", "_load_info"}
    for name, expected in case["tables"].items():
        assert [(field.name, spelled(field)) for field in tables[name].schema] == list(expected["columns"].items())
        assert [list(row.values()) for row in tables[name].to_pylist()] == expected["rows"]
    assert tables["_rejected"].schema == REJECTED_PYARROW_SCHEMA
    assert tables["_rejected"].to_pylist() == case["rejected"]
    assert tables["_load_info"].num_rows == 1


def test_every_rule_has_a_case_and_every_case_names_known_rules():
    stated = set(re.findall(r"`(R-[A-Z0-9-]+)`", (ROOT / "specs/README.md").read_text("utf-8")))
    assert stated == {rule for case in CASES.values() for rule in case["rules"]}
