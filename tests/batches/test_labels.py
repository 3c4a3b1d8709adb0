"""One sample for each label, which sees nothing of the future."""

import random
from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import evtok
from tests.batches.data import (
    SCHEMES,
    build,
    day,
    random_events,
    random_people,
    samples_of,
    spec_of,
    stored_rows,
)
from tests.batches.model import MODELS
from tests.support.command import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*labels are of entities")


def label_table(pairs):
    return pa.Table.from_pylist(
        [
            {"entity_id": id, "prediction_time": time, "label": row % 3, "run_id": f"w{id % 5}"}
            for row, (id, time) in enumerate(pairs)
        ]
    )


def by_row(batches):
    return {sample.pop("label")[1]: sample for sample in samples_of(batches)}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_labels_sample_is_the_window_up_to_its_time(dataset_of, scheme):
    dataset, draw = dataset_of(scheme), random.Random(1)
    pairs = [
        (event["id"], event["at"] + timedelta(draw.randrange(2)))
        for event in draw.sample(random_events(0), 150)
    ]
    targets = {"targets": None if scheme == "kvt" else "next"}
    batches = dataset.batches(labels=label_table(pairs), max_events=5, max_tokens=900, **targets)
    assert all(
        value == row % 3 for value, row in (sample["label"] for sample in samples_of(batches))
    )
    rows, model = (
        {int(row["entity_id"]): row for row in stored_rows(dataset)},
        MODELS[scheme](dataset.tokenizer),
    )
    assert by_row(batches) == {
        row: next(model.samples(rows[id], {"until": time, "max_events": 5}))
        for row, (id, time) in enumerate(pairs)
    }


@pytest.mark.parametrize(
    "limits", [{}, {"max_length": 30}, {"max_events": 2, "max_length": 6}], ids=str
)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_nothing_after_its_time_changes_a_sample(dataset_of, tmp_path, scheme, limits):
    dataset, draw = dataset_of(scheme), random.Random(2)
    times = {id: day(draw.randrange(1500)) for id in range(60)}
    events, people = random_events(0), random_people(0)
    past = [event for event in events if event["at"] <= times[event["id"]]]
    changed = [event | {"kind": "a", "memo": "new"} for event in events if event not in past]
    unmoved = [
        person | {"moved": None} if (person["moved"] or day(0)) > times[person["id"]] else person
        for person in people
    ]
    options = limits | {
        "labels": label_table(times.items()),
        "max_tokens": 500,
        "targets": "masked" if scheme == "kvt" else "next",
    }

    def seen(source):
        # Positions and codes count a whole run, and are no features.
        samples = by_row(source.batches(**options))
        hidden = ("source_seq", "source_index", "reference_codes")
        return {
            row: {k: v for k, v in sample.items() if k not in hidden}
            for row, sample in samples.items()
            if row in with_past
        }

    with_past = {event["id"] for event in past}
    expected = seen(dataset)
    assert expected.keys() == with_past
    futures = {
        "deleted": (past, unmoved),
        "changed": (past + changed, people),
        "appended": (events + random_events(5, first_day=1500), people),
    }
    for name, tables in futures.items():
        assert (
            seen(build(tmp_path / name, spec_of(scheme, *tables), tokenizer=dataset.tokenizer))
            == expected
        )


def test_a_sample_never_ends_in_an_end_token(dataset_of):
    dataset = dataset_of("stream")
    end = dataset.history(0)["input_ids"][0].as_py()[-1]
    (batch,) = dataset.batches(
        labels=label_table((id, day(9999)) for id in range(60)), batch_size=60
    )
    assert end not in batch["input_ids"]
    assert "targets" not in batch
    assert batch["n_targets"] == 60
    last = batch["input_ids"].reshape(-1)[batch["last_index"]].tolist()
    assert last == [dataset.history(id)["input_ids"][0].as_py()[-2] for id in batch["entity_ids"]]


def test_every_label_is_accounted_for(tmp_path):
    spec = spec_of("kvt", random_events(0), random_people(0)) | {
        "splits": {"train": 0.5, "test": 0.5}
    }
    dataset = build(tmp_path / "out", spec)
    pairs = [(id, day(2000)) for id in range(62)] + [(id, day(-1)) for id in range(60)]
    with pytest.warns(
        evtok.EvtokWarning, match="2 of 122 labels are of entities that the dataset lacks"
    ):
        train = dataset.batches(labels=label_table(pairs))
    counts, own = train.counts(), {row["entity_id"] for row in stored_rows(dataset)}
    bare = {id for id in own if id % 7 == 0}  # They have no profile.
    assert (
        counts["labels"],
        counts["labels_in_other_splits"],
        counts["labels_with_no_history"],
    ) == (122, 2 * (60 - len(own)), 2 + len(bare))
    assert set(by_row(train)) == own | {62 + id for id in own - bare}
    with pytest.raises(evtok.SpecError, match="the labels differ"):
        dataset.batches(labels=label_table(pairs[1:])).load_state_dict(train.state_dict())


def test_meds_label_files_are_read_as_they_are(dataset_of, tmp_path):
    def meds(ids, values):
        times = pa.array([day(2000).replace(tzinfo=None)] * len(ids), pa.timestamp("us"))
        nulls = pa.nulls(len(ids), pa.bool_())
        return pa.table(
            {
                "subject_id": pa.array(ids, pa.int64()),
                "prediction_time": times,
                "boolean_value": nulls,
                "categorical_value": pa.array(values, pa.string()),
            }
        )

    for name, table in {
        "a/0": meds([3, 4], ["x", "y"]),
        "a/1": meds([], []),
        "b/0": meds([3], ["z"]),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(table, tmp_path / f"{name}.parquet")
    found = samples_of(dataset_of("stream").batches(labels=tmp_path, buckets="power", batch_size=4))
    assert sorted((sample["entity"], *sample["label"]) for sample in found) == [
        (3, "x", 0),
        (3, "z", 2),
        (4, "y", 1),
    ]
    assert list(dataset_of("stream").batches(labels=tmp_path / "a/1.parquet")) == []


def test_a_csv_file_with_its_own_names(dataset_of, tmp_path):
    (tmp_path / "l.csv").write_text("who,when,y\n3.0,2030-01-01,0.5\n03,2030-01-01,1\n")
    (batch,) = dataset_of("kvt").batches(
        labels=tmp_path / "l.csv", label_columns=["who", "when", "y"]
    )
    assert (batch["uids"], batch["labels"].tolist()) == ([3], [0.5])


@pytest.mark.parametrize(
    ("scheme", "change", "words"),
    [
        ("kvt", {"prediction_time": [None]}, "row 0.*'prediction_time'.*missing"),
        ("kvt", {"prediction_time": ["03/04/2020"]}, "row 0.*ISO 8601"),
        ("kvt", {"prediction_time": [1_700_000_000_000]}, "row 0.*Unix seconds"),
        ("kvt", {"prediction_time": [20240601]}, "20240601 may not be Unix seconds"),
        ("stream", {"prediction_time": [45292.5]}, "45292.5 may not be Unix seconds"),
        ("kvt", {"entity_id": [None]}, "row 0.*'entity_id'"),
        ("kvt", {"label": [None]}, "row 0.*no 'label'"),
        ("kvt", {"label": None}, "label_columns"),
        ("features", {}, "run_id"),
    ],
)
def test_a_bad_table_is_refused(dataset_of, scheme, change, words):
    table = {"entity_id": [1], "prediction_time": [day(9)], "label": [1]} | change
    with pytest.raises(evtok.EvtokError, match=words):
        dataset_of(scheme).batches(labels={name: cells for name, cells in table.items() if cells})


@pytest.mark.parametrize("codec", ["gzip", "zstd", "bz2"])
def test_a_compressed_csv_file(dataset_of, tmp_path, codec):
    with pa.output_stream(tmp_path / "l", compression=codec) as file:
        file.write(b"entity_id,time,label\n3,2030-01-01,7\n")
    (batch,) = dataset_of("kvt").batches(labels=tmp_path / "l")
    assert batch["labels"].tolist() == [7]


def test_labels_on_trimmed_histories_are_warned_of(tmp_path):
    spec = spec_of("kvt", random_events(0), random_people(0)) | {"max_events": 3}
    with pytest.warns(evtok.EvtokWarning, match="`max_events` dropped early events"):
        build(tmp_path / "out", spec).batches(labels=label_table([(3, "2030-01-01")]))


def test_an_empty_cell_of_a_csv_file_is_no_class(dataset_of, tmp_path):
    (tmp_path / "l.csv").write_text(
        "entity_id,time,label\n3,2030-01-01,NA\n3,2030-01-01,EU\n4,2030-01-01,\n"
    )
    with pytest.raises(evtok.DataError, match=r"l\.csv', line 4 has no 'label'"):
        dataset_of("kvt").batches(labels=tmp_path / "l.csv")


def test_files_that_make_no_table_are_refused(dataset_of, tmp_path):
    paths = [tmp_path / "1.csv", tmp_path / "x.csv"]
    for path in paths:
        path.write_text(f"entity_id,time,label\n3,2030-01-01,{path.stem}\n")
    with pytest.raises(evtok.DataError, match=r"one table.*label"):
        dataset_of("kvt").batches(labels=paths)
    for labels in [], [{"entity_id": 3}]:
        with pytest.raises(TypeError, match="`labels` must be"):
            dataset_of("kvt").batches(labels=labels)


@pytest.mark.parametrize("number", [int, float, Decimal])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_time_may_be_unix_seconds(dataset_of, scheme, number):
    def samples(time):
        return by_row(dataset_of(scheme).batches(labels=label_table((id, time) for id in range(9))))

    assert samples(number(day(700).timestamp())) == samples(day(700))


def test_in_features_a_file_has_runs_and_exact_seconds(dataset_of, tmp_path):
    table = label_table((id, day(700).timestamp() + 0.25) for id in range(9))
    csv.write_csv(table, tmp_path / "l.csv", csv.WriteOptions(delimiter=";"))
    expected = by_row(dataset_of("features").batches(labels=table))
    assert expected
    assert by_row(dataset_of("features").batches(labels=tmp_path / "l.csv")) == expected


def test_in_features_any_number_is_seconds(dataset_of):
    batches = dataset_of("features").batches(labels=label_table([(3, 20240601)]))
    assert batches.counts()["labels_with_no_history"] == 1


def test_decimal_labels_become_floats(dataset_of):
    table = {"entity_id": [3], "time": [day(2000)], "label": [Decimal("0.5")]}
    (batch,) = dataset_of("kvt").batches(labels=table)
    assert (batch["labels"].dtype, batch["labels"].tolist()) == ("float64", [0.5])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("example", ["mimic.yaml", "mimic-meds.yaml"])
def test_mortality_at_24_hours_of_mimic(shared_data, tmp_path, example):
    dataset = evtok.build(ROOT / "examples" / example, tmp_path / "out")
    stays = csv.read_csv(shared_data / "mimic-iv-demo/hosp/admissions.csv.gz").to_pylist()
    labels = pa.Table.from_pylist(
        [
            {
                "subject_id": stay["subject_id"],
                "prediction_time": stay["admittime"] + timedelta(hours=24),
                "boolean_value": bool(stay["hospital_expire_flag"]),
            }
            for stay in stays
        ]
    )
    found = []
    for split in dataset.splits:
        for batch in dataset.batches(split, labels=labels, max_tokens=4096):
            found += zip(
                batch["label_rows"], map(int, batch["entity_ids"]), batch["labels"], strict=True
            )
    assert sorted(found) == [
        (row, stay["subject_id"], stay["hospital_expire_flag"]) for row, stay in enumerate(stays)
    ]
    assert len(found) == 275


def test_an_empty_part_of_csv_labels_has_no_rows(dataset_of, tmp_path):
    dataset = dataset_of("kvt")
    entity = stored_rows(dataset)[0]["entity_id"]
    (tmp_path / "part-0.csv").touch()
    (tmp_path / "part-1.csv").write_text(f"entity_id,time,label\n{entity},2030-01-01,7\n")
    [batch] = dataset.batches(labels=tmp_path)
    assert list(batch["labels"]) == [7]
    (tmp_path / "part-2.parquet").touch()
    with pytest.raises(evtok.DataError, match=r"part-2\.parquet"):
        dataset.batches(labels=[tmp_path / "part-1.csv", tmp_path / "part-2.parquet"])


def test_a_folder_of_labels_is_listed_as_a_source_is(dataset_of, tmp_path):
    dataset = dataset_of("kvt")
    entity = stored_rows(dataset)[0]["entity_id"]
    names = ["_day=1/a.parquet", "000000_0", "_temporary/b.parquet", "c.parquet._COPYING_"]
    for label, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        row = {"entity_id": [entity], "time": [day(400)], "label": [label]}
        pq.write_table(pa.table(row), tmp_path / name)
    (tmp_path / "README").write_text("Who leaves within a month.")

    with pytest.warns(evtok.EvtokWarning, match="without '.*README'"):
        [batch] = dataset.batches(labels=tmp_path)
    assert sorted(batch["labels"]) == [0, 1]
    [batch] = dataset.batches(labels=tmp_path / "**/*.parquet*")
    assert list(batch["labels"]) == [0]
