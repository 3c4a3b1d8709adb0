"""The Python package's options for storage."""

import pickle
import time
import uuid

import fsspec
import pyarrow.fs
import pytest

from evtok._storage import FILE, FOLDER, NOTHING, Storage


def write(storage, uri, data):
    output = storage.open_output(uri)
    output.write(data)
    output.close()


def exercise(storage, root):
    assert storage.stat(f"{root}/a") == (NOTHING, 0)
    assert list(storage.list(f"{root}/a")) == []
    write(storage, f"{root}/a/b/c[1].gz", b"hello")
    write(storage, f"{root}/a/d/e", b"old")
    assert storage.stat(f"{root}/a") == (FOLDER, 0)
    assert sorted(storage.list(f"{root}/a")) == [("b/c[1].gz", 5), ("d/e", 3)]

    storage.move(f"{root}/a/b/c[1].gz", f"{root}/a/d/e")
    assert storage.stat(f"{root}/a/d/e") == (FILE, 5)
    first, second = storage.open_input(f"{root}/a/d/e"), storage.open_input(f"{root}/a/d/e")
    assert (first.read(2), second.read(5), first.read(3)) == (b"he", b"hello", b"llo")

    storage.remove(f"{root}/a")
    assert list(storage.list(f"{root}/a")) == [("d/e", 5)]
    for path in ("a/d/e", "a/d/e", "a"):
        storage.remove(f"{root}/{path}")
    assert storage.stat(f"{root}/a") == (NOTHING, 0)


def test_buckets(bucket):
    exercise(Storage(), bucket.uri("x"))


def test_a_scheme_of_fsspec():
    exercise(Storage(), f"memory://{uuid.uuid4().hex}")


@pytest.mark.parametrize("system", [pyarrow.fs.LocalFileSystem(), fsspec.filesystem("file")])
def test_a_given_file_system(system, tmp_path):
    storage = Storage(filesystem=system)
    exercise(storage, storage.uri_of(tmp_path))


def test_a_file_uri_is_a_local_path():
    assert Storage().uri_of("file:///a%20b/c") == "/a b/c"
    assert Storage().uri_of("a/b") == "a/b"


def test_s3_options_in_either_spelling_beat_the_environment(s3, gs, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", gs.store.endpoint)
    s3.put("a", "abc")
    endpoint = s3.store.endpoint
    polars = {
        "aws_access_key_id": "dummy",
        "aws_secret_access_key": "dummy",
        "aws_region": "us-east-1",
        "aws_endpoint_url": endpoint,
        "aws_allow_http": "true",
    }
    client = {"endpoint_url": endpoint, "region_name": "us-east-1"}
    common = {"key": "dummy", "secret": "dummy", "client_kwargs": client}
    for storage in (Storage(polars), Storage(common), Storage(fs_options=common)):
        assert storage.stat(s3.uri("a")) == (FILE, 3)
        assert pickle.loads(pickle.dumps(storage)).stat(s3.uri("a")) == (FILE, 3)
    assert gs.store.requests == []


def test_gcs_options_beat_the_environment(s3, gs, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", s3.store.endpoint)
    gs.put("a", "abc")
    storage = Storage({"token": "anon", "endpoint_url": gs.store.endpoint, "aws_region": "x"})
    assert storage.stat(gs.uri("a")) == (FILE, 3)
    assert s3.store.requests == []


def test_an_unknown_option_is_named(s3):
    with pytest.raises(ValueError, match="aws_regoin"):
        Storage({"aws_regoin": "x"}).stat(s3.uri("a"))


@pytest.mark.parametrize(("lifetime", "calls"), [(None, 1), (3600, 1), (-1, 2)])
def test_a_provider_is_asked_again_on_expiry(s3, lifetime, calls):
    given = []

    def provider():
        given.append(f"provided-{len(given)}")
        credentials = {"aws_access_key_id": given[-1], "aws_secret_access_key": "dummy"}
        return credentials, lifetime and time.time() + lifetime

    storage = Storage(credential_provider=provider)
    storage.stat(s3.uri("a"))
    storage.stat(s3.uri("b"))
    assert len(given) == calls
    assert storage.redact(f"bad key {given[0]}") == "bad key ***"


def test_a_failing_provider_is_not_quoted(s3):
    def provider():
        raise RuntimeError("the token hush was refused")

    with pytest.raises(OSError, match="RuntimeError") as caught:
        Storage(credential_provider=provider).stat(s3.uri("a"))
    assert "hush" not in str(caught.value)


def test_redacting():
    storage = Storage({"secret": "hush1", "region": "north"}, {"nested": {"password": "hush2"}})
    message = "north hush1 hush2 dummy-secret-key 'x://u:hu/sh3@host/a' 'x://host/a?sig=hush4'"
    assert storage.redact(message) == "north *** *** *** 'x://***@host/a' 'x://host/a?***'"


def test_secrets_in_sequences_and_bytes_are_redacted():
    storage = Storage({"auth": ("user", "hush1"), "account_key": b"hush2"})
    assert storage.redact("hush1 and hush2") == "*** and ***"


def test_a_chained_uri_is_refused():
    with pytest.raises(ValueError, match="chained"):
        Storage().uri_of("simplecache::memory://x/z")
