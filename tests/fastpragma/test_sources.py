"""Declaring sources."""

import pandas as pd
import polars as pl
import pytest

from evtok.fastpragma import DataSource, PRAGMADataset, Tokenizer, data

FRAME = pl.DataFrame({"uid": [1, 2, 2], "kind": ["a", "b", "a"], "n": [1.5, 2, 3], "ts": [5, 6, 7]})
WRITERS = {
    "csv": FRAME.write_csv,
    "tsv": lambda path: FRAME.write_csv(path, separator="\t"),
    "parquet": FRAME.write_parquet,
    "ipc": FRAME.write_ipc,
    "FEATHER": FRAME.write_ipc,
}


def test_roles_are_what_was_declared():
    source = DataSource(FRAME.lazy(), cats=["kind"], conts=["n"], time_col="ts", entity_col="uid")
    assert (source.cats, source.conts, source.time_col) == (["kind"], ["n"], "ts")
    assert source.texts == source.signed_conts == source.lifelong == []
    assert source.col_names == FRAME.columns
    assert data.DataSource is DataSource


def test_float32_can_be_a_field_and_an_entity():
    frame = pl.LazyFrame({"x": [1, 2], "id": [1, 2]}, schema={"x": pl.Float32, "id": pl.Float32})
    assert DataSource(frame, conts=["x"], entity_col="id").conts == ["x"]


def test_repr():
    source = DataSource(
        FRAME.lazy(), ["kind"], entity_col="uid", name="n", uri="u", is_profile=True
    )
    assert repr(source) == (
        "DataSource(name='n', uri='u', columns=['uid', 'kind', 'n', 'ts'], cats=['kind'], "
        "conts=[], texts=[], time_col=None, is_profile=True)"
    )


def test_from_pandas():
    frame = pd.DataFrame({"kind": ["x", "y"], "n": [1, 2], "id": [10, 20]})
    source = DataSource.from_df(frame, cats=["kind"], conts=["n"], entity_col="id")
    assert (source.cats, source.conts, source.entity_col) == (["kind"], ["n"], "id")
    assert source.time_col is None
    assert source.df.collect().rows() == [("x", 1, 10), ("y", 2, 20)]
    frame.attrs["name"] = "visits"
    assert (source.name, DataSource.from_df(frame, entity_col="id").name) == ("df", "visits")


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_suffix_picks_the_scanner(tmp_path, suffix):
    path = tmp_path / f"visits.{suffix}"
    WRITERS[suffix](path)
    source = DataSource.from_file(path, cats=["kind"], entity_col="uid")
    assert (source.name, source.uri) == ("visits", str(path))
    assert source.df.collect().equals(FRAME)


def test_a_glob_is_named_after_its_folder_and_takes_scan_options(tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet")
    source = DataSource.from_uri(f"{tmp_path}/*.parquet", {"n_rows": 2}, entity_col="uid")
    assert (source.name, source.df.collect().height) == (tmp_path.name, 2)


def test_an_unknown_suffix_is_refused():
    with pytest.raises(ValueError, match="'txt'"):
        DataSource.from_file("visits.txt")


@pytest.mark.parametrize(
    ("roles", "named"),
    [
        ({"cats": ["nope"]}, "nope"),
        ({"time_col": "when"}, "when"),
        ({"signed_conts": ["n"]}, "subset"),
        ({"cats": ["n"], "conts": ["n"]}, "'n'"),
        ({"cats": ["uid"]}, "'uid'"),
        ({"conts": ["ts"], "time_col": "ts"}, "'ts'"),
    ],
)
def test_a_bad_declaration_is_refused_at_once(roles, named):
    with pytest.raises(ValueError, match=named):
        DataSource(FRAME.lazy(), entity_col="uid", **roles)


def test_a_source_with_no_time_fails_only_when_used_for_events(tmp_path):
    source = DataSource(FRAME.lazy(), cats=["kind"], entity_col="uid", name="visits")
    tokenizer = Tokenizer().fit([source])
    assert "a" in tokenizer.val_vocab
    dataset = PRAGMADataset(events=[source], entity_col="uid", out_path=tmp_path)
    summary = dataset.show_summary()
    assert summary.select("rows", "entities").row(0) == (3, 2)
    assert "min_time" not in summary.columns
    for use in (lambda: tokenizer.encode_source(source), lambda: dataset.write_kv(0)):
        with pytest.raises(ValueError, match="visits: events require time_col"):
            use()


def test_sources_must_share_the_entity_column(tmp_path):
    source = DataSource(FRAME.lazy(), entity_col="uid", time_col="ts")
    with pytest.raises(ValueError, match="'uid' != 'entity_id'"):
        PRAGMADataset(events=[source], out_path=tmp_path)


def test_a_repr_hides_the_query_of_a_uri():
    source = DataSource(FRAME.lazy(), cats=["kind"], time_col="ts", entity_col="uid")
    source.uri = "x://host/a.csv?signature=hush"
    assert "x://host/a.csv?***" in repr(source)


def test_a_glob_passes_over_what_spark_has_not_committed(tmp_path):
    for uid, name in enumerate(["_day=1/a[1].parquet", "_temporary/0/b.parquet", "c.parquet"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"uid": [uid]}).write_parquet(tmp_path / name)
    source = DataSource.from_uri(f"{tmp_path}/**/*.parquet", entity_col="uid")
    assert source.df.collect()["uid"].to_list() == [0, 2]
