"""The `stream` specs in examples/, checked against DuckDB's reading of the same files."""

import json
import statistics
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import evtok as package
from evtok import Tokenizer
from tests.stream.test_gap_edges import ETHOS
from tests.support.command import ROOT

EXAMPLES = ROOT / "examples"


@dataclass
class Built:
    manifest: dict
    stored: dict
    rows: pa.Table
    facts: pa.Table  # What the sequences decode to, with each one's entity and split.

    def by_split(self, count):
        return {name: split[count] for name, split in self.manifest["splits"].items()}

    def ids_of(self, kind):
        """The listed tokens of one kind, by id."""
        first = len((self.stored["bpe"] or "").splitlines())
        tokens = enumerate(self.stored["tokens"], first)
        return {token_id: token for token_id, token in tokens if token["kind"] == kind}

    def select(self, query):
        with duckdb.connect() as connection:
            connection.register("facts", self.facts)
            connection.register("histories", self.rows)
            return Counter(connection.sql(query).fetchall())


def build(evtok, spec, folder):
    out = folder / "out"
    evtok.run("build", spec, "-o", out)
    evtok.run("verify", out)
    manifest = json.loads((out / "manifest.json").read_bytes())
    shards = [(pq.read_table(out / each["path"]), each["split"]) for each in manifest["shards"]]
    rows = pa.concat_tables(
        table.append_column("split", pa.repeat(split, len(table))) for table, split in shards
    )
    facts = Tokenizer.load(out).decode_events(rows["input_ids"].combine_chunks().flatten())
    for name in ("entity_id", "split"):
        facts = facts.append_column(name, rows[name].take(facts["history"]))
    return Built(manifest, json.loads((out / "tokenizer.json").read_bytes()), rows, facts)


def test_bank(evtok, tmp_path):
    bank = EXAMPLES / "bank"
    built = build(evtok, bank / "stream.yaml", tmp_path)
    assert built.by_split("entities") == {"train": 33, "validation": 3, "test": 4}
    assert built.stored["classes"]["memo"] == "bpe"
    assert built.select("select entity_id, class, text from facts") == built.select(f"""
        select account_id, 'plan', plan from '{bank}/accounts.csv' where plan is not null
        union all select account_id, 'age', null from '{bank}/accounts.csv' where age is not null
        union all select account_id, 'amount', merchant from '{bank}/payments.csv'
        union all select account_id, 'memo', memo from '{bank}/payments.csv' where memo is not null
        union all select account_id, 'login', outcome from '{bank}/logins.csv'""")


# ---- MEDS ----


@pytest.fixture(scope="module")
def meds(evtok, shared_data, tmp_path_factory):
    return build(evtok, EXAMPLES / "mimic-meds.yaml", tmp_path_factory.mktemp("meds"))


@pytest.fixture(scope="module")
def meds_rows(shared_data):
    return f"read_parquet('{shared_data}/mimic-iv-demo-meds/data/*/*.parquet', union_by_name=true)"


def test_meds_keeps_every_row_and_its_own_splits(meds, shared_data):
    (source,) = meds.manifest["sources"]
    assert source["rows_read"] == source["rows_kept"] == 916_166
    assert meds.by_split("events") == {"train": 803_992, "tuning": 69_620, "held_out": 42_554}
    assert meds.by_split("entities") == {"train": 80, "tuning": 10, "held_out": 10}
    splits = shared_data / "mimic-iv-demo-meds" / "metadata" / "subject_splits.parquet"
    assert meds.select("select entity_id, split from histories") == meds.select(
        f"select subject_id, split from '{splits}'"
    )


@pytest.mark.slow
def test_meds_decodes_to_its_codes_and_words(meds, meds_rows):
    def common(value):
        return f"""select {value} from {meds_rows}
            semi join histories on subject_id = entity_id and split = 'train'
            group by all having count(distinct subject_id) >= 2"""

    kind = "split_part(code, '//', 1)"
    decoded = meds.select("select entity_id, class, text, word from facts")
    assert decoded == meds.select(f"""
        select subject_id, if({kind} in ({common(kind)}), {kind}, null),
               if(trim(code) in ({common("trim(code)")}), trim(code), '<|unk|>'),
               if(numeric_value is null and text_value != '', '<|unk_text|>', null)
        from {meds_rows} where code != 'MEDS_BIRTH'""")


def test_meds_has_no_word_in_training_so_every_word_is_unknown(meds):
    words = {name: each["fields"]["word"] for name, each in meds.manifest["splits"].items()}
    assert words.pop("train")["cells"] == 0
    assert all(tally["unknown"] == tally["cells"] > 0 for tally in words.values())
    assert Counter(meds.manifest["unseen_tokens"].items()) == meds.select("""
        with tokens as (select split, unnest(input_ids) as id from histories)
        select split, count(*) from tokens
        where id not in (select id from tokens where split = 'train') group by split""")


def test_meds_with_fixed_intervals_decodes_to_near_the_true_end(shared_data, meds_rows, tmp_path):
    source = {"path": shared_data / "mimic-iv-demo-meds", "format": "meds"}
    spec = {"scheme": "stream", "sources": [source], "tokenizer": {"gap_edges": ETHOS}}
    dataset = package.build(spec, tmp_path / "out")
    rows = pq.read_table(sorted((tmp_path / "out" / "data").glob("*/*.parquet")))
    spans = dict(
        duckdb.sql(f"""select subject_id, epoch(max(time) - min(time)) from {meds_rows}
            where code != 'MEDS_BIRTH' group by all""").fetchall()
    )
    decoded = zip(
        rows["entity_id"].to_pylist(), dataset.tokenizer.elapsed(rows["input_ids"]), strict=True
    )
    errors = [abs(seconds[-1] / spans[subject] - 1) for subject, seconds in decoded]
    assert len(errors) == 100
    assert statistics.median(errors) < 0.05


def test_meds_states_the_age_at_the_first_event(meds, meds_rows):
    ages = meds.ids_of("age")
    firsts = Counter(
        (row["entity_id"], next(ages[each]["index"] for each in row["input_ids"] if each in ages))
        for row in meds.rows.select(["entity_id", "input_ids"]).to_pylist()
    )
    assert firsts == meds.select(f"""
        select subject_id, year(age(min(time) filter (code != 'MEDS_BIRTH'),
                                    min(time) filter (code = 'MEDS_BIRTH')))
        from {meds_rows} group by subject_id""")


# ---- The raw tables ----


@pytest.fixture(scope="module")
def raw(evtok, shared_data, tmp_path_factory):
    return build(evtok, EXAMPLES / "mimic-stream.yaml", tmp_path_factory.mktemp("raw"))


@pytest.fixture(scope="module")
def hosp(shared_data):
    folder = shared_data / "mimic-iv-demo" / "hosp"
    return lambda name: f"read_csv('{folder}/{name}.csv.gz', sample_size=-1)"


def test_raw_tables_keep_every_row(raw):
    assert {each["name"]: each["rows_kept"] for each in raw.manifest["sources"]} == {
        "patients": 100,
        "admissions": 275,
        "discharge": 275,
        "lab": 107_727,
        "drug": 18_087,
        "diagnosis": 4_506,
    }
    assert (raw.manifest["entities"], raw.manifest["events"]) == (100, 130_970)


@pytest.mark.slow
def test_raw_tables_decode_to_their_texts_and_words(evtok, hosp, tmp_path):
    """With no floor, so that all of training can be had back."""
    spec = (EXAMPLES / "mimic-stream.yaml").read_text().replace("../..", str(ROOT.parent))
    (tmp_path / "spec.yaml").write_text(spec.replace("tokenizer:", "tokenizer:\n  min_freq: 1"))
    raw = build(evtok, tmp_path / "spec.yaml", tmp_path)
    drugs = raw.select("select entity_id, text from facts where class = 'drug'")
    given = raw.select(f"select subject_id, trim(drug) from {hosp('prescriptions')}")
    changed = drugs - given
    assert drugs.total() == given.total()
    assert changed.total() < given.total() / 100
    assert all("<|unk_text|>" in text for _, text in changed)
    training = raw.select("select entity_id from histories where split = 'train'")
    assert not any((entity,) in training for entity, _ in changed)
    labs = raw.select("""
        select entity_id, text, number is not null, word from facts
        where class = 'lab' and split = 'train'""")
    assert labs == raw.select(f"""
        select subject_id, label || ' in ' || fluid, valuenum is not null,
               if(valuenum is null and trim(value) != '___', nullif(trim(value), ''), null)
        from {hosp("labevents")} as labs join {hosp("d_labitems")} as items using (itemid)
        semi join histories on subject_id = entity_id and split = 'train'""")


def test_milestones_are_shifts_in_hospital_and_weeks_outside(raw, hosp):
    milestones, found = raw.ids_of("milestone"), []
    times = raw.rows["times"].cast(pa.list_(pa.int64())).to_pylist()
    rows = raw.rows.select(["entity_id", "input_ids", "event_offsets"]).to_pylist()
    for row, row_times in zip(rows, times, strict=True):
        for time, (start, end) in zip(row_times, pairwise(row["event_offsets"]), strict=True):
            tokens = (
                milestones[each] for each in row["input_ids"][start:end] if each in milestones
            )
            found += [(row["entity_id"], time, each["name"], each["index"]) for each in tokens]
    assert {period for _, _, period, _ in found} == {"8hr", "week"}

    # A milestone comes before its event, so only earlier changes of state count.
    expected = raw.select(f"""
        with changes as (
            select subject_id, moment, min(inpatient) as inpatient from (
                select subject_id, admittime as moment, true as inpatient from {hosp("admissions")}
                union all select subject_id, dischtime, false from {hosp("admissions")})
            group by all),
        events as (
            select distinct entity_id, make_timestamp(epoch_us(unnest(times))) as moment
            from histories)
        select entity_id, epoch_us(events.moment), if(inpatient, '8hr', 'week'),
               if(inpatient, hour(events.moment - interval 7 hour) // 8, week(events.moment))
        from events asof left join changes
            on entity_id = subject_id and events.moment > changes.moment""")
    assert Counter(found) <= expected


def test_a_birth_in_the_profile_gives_ages(evtok, shared_data, hosp, tmp_path):
    """The raw tables have no birth date, so a lookup takes it from their MEDS form."""
    text = (EXAMPLES / "mimic-stream.yaml").read_text()
    spec = yaml.safe_load(text.replace("../../shared/data", str(shared_data)))
    births = {
        "path": f"{shared_data}/mimic-iv-demo-meds/data",
        "where": {"code": "MEDS_BIRTH"},
        "key": "subject_id",
        "take": {"born": "time"},
    }
    spec["sources"] = [
        spec["sources"][0] | {"lookup": [births], "birth": "born"},
        spec["sources"][1],
    ]
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
    built = build(evtok, tmp_path / "spec.yaml", tmp_path)

    ages = built.ids_of("age")
    stated = Counter(
        (row["entity_id"], ages[each]["index"])
        for row in built.rows.select(["entity_id", "input_ids"]).to_pylist()
        for each in row["input_ids"]
        if each in ages
    )
    assert stated == built.select(f"""
        select distinct subject_id, year(admittime) - anchor_year + anchor_age
        from {hosp("admissions")} as stays join {hosp("patients")} as people using (subject_id)""")
