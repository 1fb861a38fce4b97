"""What the tests of the interface share."""

import subprocess
import sys
import textwrap

from tests.support import lines

SMALL_SHARDS = {"shard_size": "4KiB", "part_size": "8KiB"}

# On record 300, a worker dies as many times as the file `deaths` says. Every worker leaves its process id.
DYING = """
    import os, pathlib, signal

    HERE = pathlib.Path({root!r})

    class Row(BaseModel):
        id: int

        @field_validator("id")
        @classmethod
        def dies(cls, value):
            (HERE / f"pid-{{os.getpid()}}").touch()
            if value == 300 and (left := int((HERE / "deaths").read_text())):
                (HERE / "deaths").write_text(str(left - 1))
                os.kill(os.getpid(), signal.SIGKILL)
            return value
"""


def numbered(count=600):
    """Records of about 40 bytes, of which every hundredth has an id that is no integer."""
    return lines(*({"id": "bad" if n % 100 == 99 else n, "name": f"the record {n % 7}"} for n in range(count)))


def dying(site, times):
    site.model(DYING.format(root=str(site.root))).write("t/a.jsonl", numbered())
    put(site, "deaths", str(times))


def worker_ids(site):
    return {int(path.name.removeprefix("pid-")) for path in site.root.glob("pid-*")}


def put(site, name, text):
    """Write a file beside the models."""
    path = site.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), "utf-8")
    return path


def python(site, *args):
    done = subprocess.run([sys.executable, *args], cwd=site.root, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done
