import os
import re
import threading

from tests.input.support import CODECS, numbered, origins, rejected_lines, zip_of


def through_a_pipe(site, data, **settings):
    os.mkfifo(pipe := site.root / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True)
    writer.start()
    result = site.ingest(input_dir=pipe, source_columns=True, **settings)
    writer.join()
    pipe.unlink()
    return result


def test_standard_input_takes_its_format_from_its_name(site):
    options = ["-o", "out", "-m", "models.py", "--source-name", "day.csv.gz", "--shard-size", "8", "-w", "2"]
    run = site.run("ingest", "-i", "-", *options, input=CODECS["gz"](b"n\n1\n?\n2\n3\n4\n"), text=False)
    assert run.returncode == 0, run.stderr
    assert (site.column("n"), rejected_lines(site)) == ([1, 2, 3, 4], [3])
    assert site.report()["ingested_files"] == ["day.csv.gz"]


def test_a_stream_is_named_by_its_content_and_so_is_loaded_once(site):
    for data in (numbered(1, 2), numbered(1, 2), numbered(3)):
        through_a_pipe(site, data, shard_size=8)
    assert site.column("n") == [1, 2, 3]
    assert all(re.fullmatch("stdin-[0-9a-f]{16}", name) for name, _ in origins(site))
    assert list(site.output.rglob("stream-*")) == []


def test_a_stream_may_be_an_archive(site):
    through_a_pipe(site, zip_of({"a.jsonl": numbered(1)}), source_name="sent.zip")
    assert origins(site) == [("sent.zip/a.jsonl", 1)]
