"""The drop-in beside the released fastpragma: the same program is run with each."""

import inspect
import json
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import fastpragma.data as release
import polars as pl
import pytest
import torch
from fastpragma.dataloader import pragma_dl
from fastprogress.fastprogress import progress_bar
from polars.testing import assert_frame_equal

from evtok import fastpragma as drop_in
from tests.fastpragma.helpers import LATE, events, movielens, profile, read_shards, shard_files

pytestmark = pytest.mark.filterwarnings("ignore:.*drop_future")

WORDS = ["the", "of", "card", "refund", "it's", "2024", "x1", "--", "\t"]
WORDS += ["café", "Straße", "東京", "платёж", "🙂", "👩\u200d💻"]


def generated(module, seed):
    """A profile and two event sources with most types of column, and missing cells."""
    rng = random.Random(seed)
    ids = [f"u{i}" if seed % 2 else i * 7 - 20 for i in range(40)]

    def column(rows, draw, dtype=None):
        return pl.Series([None if rng.random() < 0.1 else draw() for _ in range(rows)], dtype=dtype)

    def moment():
        return datetime(2020, 1, 1) + timedelta(microseconds=rng.randrange(10**14))

    def sentence():
        return " ".join(rng.choices(WORDS, k=rng.randrange(6)))

    people = profile(
        module,
        uid=ids[:30],
        cats={"plan": column(30, lambda: rng.choice("abc"))},
        conts={"age": column(30, lambda: rng.randrange(90))},
        texts={"bio": column(30, sentence)},
        lifelong={"opened": column(30, moment), "born": column(30, lambda: moment().date())},
    )
    payments = events(
        module,
        name="payments",
        uid=rng.choices(ids[5:], k=500),
        ts=[moment() for _ in range(500)],
        cats={
            "shop": column(500, lambda: f"shop {int(rng.paretovariate(0.7))}"),
            "code": column(500, lambda: rng.randrange(-3, 9), pl.Int16),
            "flag": column(500, lambda: rng.random() < 0.5),
            "rate": column(500, lambda: rng.choice([0.5, 1e-7, 3.0, 1e21])),
            "due": column(500, lambda: date(2024, 1, rng.randrange(1, 9))),
            "kind": column(500, lambda: rng.choice("xyz"), pl.Categorical),
        },
        conts={
            "balance": column(500, lambda: rng.gauss(0, 1000)),
            "share": column(500, lambda: rng.randrange(20) / 8, pl.Float32),
            "fee": column(500, lambda: Decimal(rng.randrange(300)) / 100, pl.Decimal(9, 2)),
        },
        signed_conts={"amount": column(500, lambda: rng.randrange(-50, 50))},
        texts={"memo": column(500, sentence), "note": column(500, lambda: rng.choice(WORDS[:3]))},
    )
    logins = events(
        module,
        uid=rng.choices(ids[10:], k=200),
        ts=[rng.uniform(1.6e9, 1.7e9) if seed % 3 else rng.randrange(10**6) for _ in range(200)],
        cats={"kind": column(200, lambda: rng.choice(["x", "w", ""]))},
        conts={"balance": column(200, lambda: rng.random())},
    )
    return people, [payments, logins]


def online_retail(module, shared_data):
    days = sorted((shared_data / "online-retail" / "by-day").glob("*.csv.gz"))
    lines = pl.concat([pl.read_csv(day, infer_schema=False) for day in days])
    frame = lines.drop_nulls("CustomerID").with_columns(
        pl.col("CustomerID").cast(float).cast(int),
        pl.col("Quantity").cast(int),
        pl.col("UnitPrice").cast(float),
        pl.col("InvoiceDate").str.to_datetime(),
    )
    return module.DataSource(
        frame.lazy(),
        cats=["StockCode", "Country"],
        conts=["Quantity", "UnitPrice"],
        signed_conts=["Quantity"],
        texts=["Description"],
        time_col="InvoiceDate",
        entity_col="CustomerID",
    )


def assert_same_rows(ours, theirs):
    order = [ours.columns[0], "source_idx", "event_idx", "key", "val_pos", "value"]
    order = [name for name in order if name in ours.columns]
    assert ours.height > 0
    assert_frame_equal(ours.sort(order), theirs.sort(order), rel_tol=1e-14, abs_tol=0)


def assert_same_state(ours, theirs):
    states = [tokenizer.to_dict() for tokenizer in (ours, theirs)]
    for state in states:
        if state["bpe"]:
            bpe = state["bpe"] = json.loads(state["bpe"])
            # Neither has an effect: no byte is unknown, and a decoder adds no space.
            del bpe["model"]["byte_fallback"], bpe["decoder"]["add_prefix_space"]
    assert states[0] == states[1]
    assert (ours.n_keys, ours.n_vals) == (theirs.n_keys, theirs.n_vals)


def write_both(folder, declare, eval_time, **options):
    datasets = []
    for module in (drop_in, release):
        people, sources = declare(module)
        out = folder / module.__name__
        dataset = module.PRAGMADataset(people, sources, sources[0].entity_col, out)
        if options:
            dataset.fit_tokenizer(**options)
        sizes = dataset.write_kv(eval_time, n_shards=3)[1:]
        assert sizes == (dataset.tokenizer.n_keys, dataset.tokenizer.n_vals)
        datasets.append(dataset)
    return datasets


def assert_same_datasets(ours, theirs):
    assert_same_state(ours.tokenizer, theirs.tokenizer)
    summary = ours.show_summary()
    assert_frame_equal(summary, theirs.show_summary().cast(dict(summary.schema)))
    our_rows, their_rows = read_shards(ours.out_path), read_shards(theirs.out_path)
    assert dict(our_rows.schema) == dict(their_rows.schema)

    # The release starts event_idx again in each source.
    heights = [source.df.collect().height for source in ours.events]
    starts = {i: sum(heights[:i]) for i in range(len(heights))}
    start = pl.col("source_idx").replace_strict(starts, default=0)
    our_rows = our_rows.drop("shard_id")
    their_rows = their_rows.with_columns(pl.col("event_idx") + start).select(our_rows.columns)
    assert_same_rows(our_rows, their_rows)


def test_movielens(shared_data, tmp_path):
    def declare(module):
        people, ratings = movielens(module, shared_data)
        return people, [ratings]

    assert_same_datasets(*write_both(tmp_path, declare, "1998-04-01T00:00:00"))


def test_online_retail(shared_data, tmp_path):
    def declare(module):
        return None, [online_retail(module, shared_data)]

    assert_same_datasets(*write_both(tmp_path, declare, "2011-12-01", bpe_vocab_size=2000))


@pytest.mark.parametrize("seed", range(8))
def test_generated_tables(tmp_path, seed):
    options = {
        "num_buckets": [2, 7, 100][seed % 3],
        "cardinality_threshold": [5, 40, 1000, 3][seed % 4],
        "bpe_vocab_size": [300, 100, 1000][seed % 3],
    }
    both = write_both(tmp_path, lambda module: generated(module, seed), "2022-06-01", **options)
    assert_same_datasets(*both)


def test_float32_numbers_get_the_ids_that_the_release_gives_their_decimals(tmp_path):
    """The release cuts Float32 at 0.20000000298 but encodes 0.2, which then falls below its cut."""
    tenths = [i % 20 / 10 for i in range(200)]

    def declare(module):
        x = pl.Series(tenths, dtype=pl.Float32 if module is drop_in else pl.Float64)
        return None, [events(module, uid=[1] * 200, ts=list(range(200)), conts={"x": x})]

    assert_same_datasets(*write_both(tmp_path, declare, LATE))


def sources_of(module, seed):
    people, others = generated(module, seed)
    return [people, *others]


def fitted(module, **options):
    return module.Tokenizer(10, 5, 300).fit(sources_of(module, 0), **options)


@pytest.mark.parametrize("options", [{"min_freq": 1}, {"min_freq": 9}, {"max_values_per_key": 2}])
def test_options_of_fit(options):
    assert_same_state(fitted(drop_in, **options), fitted(release, **options))


@pytest.mark.parametrize("way", ["file", "dict"])
@pytest.mark.parametrize(("writer", "reader"), [(drop_in, release), (release, drop_in)])
def test_each_encodes_new_data_with_the_others_tokenizer(tmp_path, writer, reader, way):
    saved = fitted(writer)
    if way == "file":
        loaded = reader.Tokenizer.load(saved.save(tmp_path / "tokenizer.json"))
    else:
        loaded = reader.Tokenizer.from_dict(saved.to_dict())
    assert_same_state(loaded, saved)
    for first, second in zip(sources_of(writer, 1), sources_of(reader, 1), strict=True):
        assert saved.get_empty(first) == loaded.get_empty(second)
        assert_same_rows(
            saved.encode_source(first).collect(), loaded.encode_source(second).collect()
        )
        assert_same_rows(
            saved._tokenize(first, "2022-06-01").collect(),
            loaded._tokenize(second, "2022-06-01").collect(),
        )


def test_keys_that_were_not_fitted_and_a_given_latest_time():
    latest = pl.LazyFrame({"uid": [1, 2], "max_epoch": [900, 7]})
    fields = {"cats": {"new": ["a", "?"]}, "conts": {"fresh": [1, 2]}, "texts": {"odd": ["of", ""]}}
    rows = [
        fitted(module)._tokenize(events(module, uid=[1, 2], ts=[5, 7], **fields), None, latest)
        for module in (drop_in, release)
    ]
    assert_same_rows(*pl.collect_all(rows))


def test_the_bpe_model_is_a_tokenizers_object():
    ours, theirs = (fitted(module).bpe_tokenizer for module in (drop_in, release))
    assert type(ours) is type(theirs)
    text = " ".join(WORDS)
    assert ours.encode(text).ids == theirs.encode(text).ids
    assert ours.decode(ours.encode(text).ids) == text


def records(dataset):
    """What the release's loader makes of each entity. A budget of one token puts each alone."""
    batches = pragma_dl(shard_files(dataset.out_path), max_tokens=1)
    return {batch["uids"][0]: batch for batch in batches}


@pytest.mark.parametrize("seed", [0, 1])
def test_its_loader_makes_the_same_batches_of_our_shards(tmp_path, seed):
    def declare(module):
        people, (payments, _) = generated(module, seed)
        return people, [payments]

    ours, theirs = map(records, write_both(tmp_path, declare, LATE, cardinality_threshold=1000))
    assert ours.keys() == theirs.keys()
    for entity, batch in ours.items():
        assert batch.keys() == theirs[entity].keys()
        for name in batch.keys() - {"uids"}:
            assert torch.equal(batch[name], theirs[entity][name]), (entity, name)


def test_its_loader_keeps_our_events_apart_and_in_time_order(tmp_path):
    sources = [events(uid=[1], ts=[time], cats={"c": ["a"]}) for time in (124, 100)]
    dataset = drop_in.PRAGMADataset(None, sources, "uid", tmp_path)
    dataset.write_kv(LATE)
    assert records(dataset)[1]["event_time"].tolist() == pytest.approx([11.090355, 0])


@pytest.mark.parametrize("name", release.__all__)
def test_every_public_member_takes_the_same_arguments(name):
    ours, theirs = getattr(drop_in, name), getattr(release, name)
    members = [member for member in vars(theirs) if not member.startswith("_")]
    for member in ["__init__", *members, *(["_tokenize"] if name == "Tokenizer" else [])]:
        pair = [getattr(owner, member) for owner in (ours, theirs)]
        assert isinstance(pair[0], property) == isinstance(pair[1], property)
        if isinstance(pair[0], property):
            continue
        mine, wanted = (
            {p.name: p.default for p in inspect.signature(each).parameters.values()}
            for each in pair
        )
        mine.pop("drop_future", None)
        if member == "from_uri":
            # The release's default is "auto" with a stray link in front.
            wanted["credential_provider"] = wanted["credential_provider"][-4:]
        assert list(mine.items()) == list(wanted.items()), member


def test_attributes_reprs_and_printed_lines(tmp_path, capsys):
    seen = []
    for module in (drop_in, release):
        people, sources = generated(module, 0)
        dataset = module.PRAGMADataset(people, sources, "uid", tmp_path / module.__name__)
        for _ in range(2):
            tokenizer = dataset.fit_tokenizer(10, 5, 300)
        dataset.write_kv(LATE, 2)
        printed = re.sub(r"█|\|-*\| [\d.]+% \[.*?\]", "", capsys.readouterr().out.replace("█", ""))
        objects = [people, tokenizer, dataset]
        seen.append((objects, [line.strip() for line in printed.splitlines() if line.strip()]))
    (ours, our_lines), (theirs, their_lines) = seen
    assert our_lines == their_lines
    assert list(map(repr, ours[:2])) == list(map(repr, theirs[:2]))
    assert repr(drop_in.Tokenizer()) == repr(release.Tokenizer())
    for mine, wanted in zip(ours, theirs, strict=True):
        assert [name for name in vars(wanted) if not hasattr(mine, name)] == []


@pytest.mark.parametrize("fit_first", [False, True])
def test_the_bar_moves_between_the_same_lines(tmp_path, capsys, monkeypatch, fit_first):
    monkeypatch.setattr(progress_bar, "on_update", lambda _, done, text: print("bar", done))
    printed = []
    for module in (drop_in, release):
        dataset = module.PRAGMADataset(*generated(module, 0), "uid", tmp_path / module.__name__)
        if fit_first:
            dataset.fit_tokenizer()
        dataset.write_kv(LATE, 2)
        printed.append(capsys.readouterr().out)
    assert "bar 2" in printed[0]
    assert printed[0] == printed[1]


def test_lazy_frames_and_a_summary_without_times_have_the_same_columns(tmp_path):
    seen = []
    for module in (drop_in, release):
        people = profile(module, uid=pl.Series([1, 2], dtype=pl.UInt16), cats={"c": ["a", "a"]})
        rows = module.Tokenizer().fit([people]).encode_source(people)
        summary = module.PRAGMADataset(people, None, "uid", tmp_path).show_summary()
        seen.append((rows.collect_schema(), summary.columns))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "kinds", [(pl.Int16, pl.Int16), (pl.UInt8, pl.UInt64), (pl.Float64, pl.Float64)], ids=str
)
def test_the_entity_column_has_the_same_type(tmp_path, kinds):
    found = []
    for module in (drop_in, release):
        ids = [pl.Series([1, 2], dtype=kind) for kind in kinds]
        people = profile(module, uid=ids[0], cats={"plan": ["a", "a"]})
        visits = events(module, uid=ids[1], ts=[1, 2], cats={"c": ["b", "b"]})
        module.PRAGMADataset(people, [visits], "uid", tmp_path / module.__name__).write_kv(LATE, 2)
        found.append(read_shards(tmp_path / module.__name__).select("uid").sort("uid"))
    assert_frame_equal(*found)
