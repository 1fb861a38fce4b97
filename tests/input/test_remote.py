import hashlib

import pytest

import fastjsonl
from tests.input.support import CODECS, numbered, refusal, tar_of, zip_of
from tests.input.web import PASSWORD, serving

LARGE = b"".join(b'{"n":%d}%s\n?\n' % (n, b" " * 2000) for n in range(200))
FILES = {
    "t/large.jsonl": LARGE,
    "t/sub/a #1 100%.jsonl.gz": CODECS["gz"](numbered(1, 2)),
    "t/empty.jsonl": b"",
    "t/b.csv": b"n\n3\n",
    "t/c.zip": zip_of({"c.jsonl": numbered(4)}),
    "t/d.tar": tar_of({"d.jsonl": numbered(5)}),
    "notes.txt": b"read me",
}
CHECKED = {"preprocessors_module": [fastjsonl.validate_md5_sidecar]}


@pytest.fixture
def web(site):
    with serving(site.input) as server:
        yield server


class Bucket:
    def __init__(self, server):
        self.client, self.name = server.client(), server.new_bucket()
        self.url = f"s3://{self.name}/raw"

    def write(self, name, data):
        self.client.put_object(Bucket=self.name, Key=f"raw/{name}", Body=data)


@pytest.fixture(params=["s3", "ranges", "no ranges"])
def store(request, site):
    """A URL, and the function that puts a file below it."""
    if request.param == "s3":
        bucket = Bucket(request.getfixturevalue("s3_server"))
        yield bucket.url, bucket.write
        bucket.client.close()
    else:
        server = request.getfixturevalue("web")
        server.ranges = request.param == "ranges"
        yield server.url, site.write


def test_remote_input_gives_the_bytes_of_local_input(site, store):
    url, write = store
    for name, data in FILES.items():
        write(name, data)
        site.write(name, data)
    settings = {"file_glob": "**/*", "source_columns": True, "shard_size": "150KiB"}
    site.ingest(output_dir=site.root / "local", **settings)
    assert site.ingest(input_dir=url, workers=2, **settings).tables["t"].rows == 205
    assert site.published() == site.published(site.root / "local")


def test_a_second_run_notices_changes_of_the_same_size(site, store):
    url, write = store
    for data, load in [(numbered(1), 1), (numbered(1), None), (numbered(1, 2), 2)]:
        write("a.jsonl", data)
        assert site.ingest(input_dir=url).load == load
    assert site.column("n") == [1, 2]
    write("a.jsonl", numbered(1, 3))
    with pytest.raises(fastjsonl.SetupError, match=r"a\.jsonl changed"):
        site.ingest(input_dir=url)


def test_sidecars_lie_beside_their_objects(site, store):
    url, write = store
    write("a.jsonl", numbered(1))
    write("a.jsonl.md5", hashlib.md5(numbered(1)).hexdigest().encode())
    write("b.jsonl", numbered(2))
    site.ingest(input_dir=url, **CHECKED)
    assert "Missing MD5 sidecar for b.jsonl" in refusal(site)
    assert site.column("n") == [1]


def test_a_url_may_name_one_object_or_none(site, store):
    url, write = store
    write("a.jsonl", numbered(1))
    site.ingest(input_dir=url.rstrip("/") + "/a.jsonl")
    assert site.report()["ingested_files"] == ["a.jsonl"]
    with pytest.raises(fastjsonl.SetupError, match="does not exist"):
        site.ingest(input_dir=url.rstrip("/") + "/b.jsonl")


def test_a_listing_goes_on_past_its_first_page(site, s3_server):
    bucket = Bucket(s3_server)
    for n in range(1000):
        bucket.write(f"a{n}.txt", b"")
    bucket.write("z.jsonl", numbered(1))
    bucket.client.close()
    assert len(site.ingest(input_dir=bucket.url).untaken) == 1000
    assert site.column("n") == [1]


def test_a_large_object_is_read_by_ranges(site, web):
    site.write("a.jsonl", LARGE * 3)
    site.ingest(input_dir=web.url, shard_size="300KiB")
    assert 0 < max(end - start for start, end in web.ranges_served) < len(LARGE * 2)


@pytest.mark.parametrize(("ranges", "fault"), [(True, 503), (True, "cut"), (False, "cut")])
def test_passing_faults_are_tried_again(site, web, ranges, fault):
    def first_time(handler):
        request = (handler.command, handler.path, handler.headers["Range"])
        return None if request in seen else seen.add(request) or fault

    site.write("a.jsonl", numbered(1, 2, 3))
    seen, web.ranges, web.fault = set(), ranges, first_time
    site.ingest(input_dir=web.url)
    assert (site.column("n"), site.rejects()) == ([1, 2, 3], [])


def test_an_object_replaced_during_the_run_is_refused(site, web):
    site.write("a.jsonl", numbered(1))
    site.ingest(input_dir=web.url, preprocessors_module=[lambda file: site.write(file.path, numbered(2))])
    assert "changed during the run" in refusal(site)


def test_an_index_page_leads_only_to_what_lies_below_it(site, web):
    links = ["?C=N;O=D", "./", "../", "../b.jsonl", "/b.jsonl", "#top", "./a.jsonl", "/d/a.jsonl", "gone.txt"]
    site.write("d/index.html", "".join(f'<a href="{link}">x</a>' for link in links))
    site.write("d/a.jsonl", numbered(1))
    site.write("b.jsonl", numbered(2))
    result = site.ingest(input_dir=web.url + "d/", file_glob="**/*.jsonl")
    assert (site.column("n"), result.untaken) == ([1], ["gone.txt"])


def test_a_password_is_in_no_output_and_no_file(site, web):
    for name in ("a.jsonl", "b.jsonl", "c/c.jsonl"):
        site.write(name, numbered(1))
    web.fault = lambda handler: 403 if handler.path.startswith(("/b", "/c")) else None
    options = ["--file-glob", "**/*.jsonl", "--keep-intermediate-files", "--json"]
    run = site.run("ingest", "-i", web.url, "-o", "out", "-m", "models.py", *options)
    assert (run.returncode, site.column("n")) == (3, [1])
    assert [reject["source_file"] for reject in site.rejects() if "403" in reject["error_detail"]] == ["b.jsonl", "c/"]
    files = [path.read_bytes() for path in site.output.rglob("*") if path.is_file()]
    assert PASSWORD not in repr([run.stdout, run.stderr, site.rejects(), files])


def test_a_password_is_in_no_error(site, web, s3_server):
    site.write("a.jsonl", numbered(1))
    for urls in (
        web.url.replace("reader", "stranger"),
        web.url + f"b.jsonl?signature={PASSWORD}",
        [web.url, web.url + "a.jsonl"],
        f"s3://key:{PASSWORD}@bucket/raw",
        f"unknown://reader:{PASSWORD}/more@127.0.0.1/raw",
    ):
        with pytest.raises(fastjsonl.SetupError) as raised:
            site.ingest(input_dir=urls)
        assert PASSWORD not in str(raised.value)
