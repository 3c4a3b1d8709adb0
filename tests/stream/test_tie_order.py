"""The order of the facts at one instant, and the top age."""

import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.stream.helpers import BIRTH, LONG, build, row, stream_spec, table
from tests.support.cluster_specs import result_of

TIED = [row("c", "2"), row("out"), row("b", "z"), row("c", "1"), row("in"), row("b", "y", at=1)]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (None, "c 2 out b z c 1 in"),
        ([], "b z c 2 c 1 in out"),
        (["in", "c"], "in c 2 c 1 b z out"),
        (["out", "*", "b"], "out c 2 c 1 in b z"),
        ({"classes": ["in"], "codes": True}, "in b z c 1 c 2 out"),
    ],
    ids=str,
)
def test_classes_go_by_the_list_and_then_by_name(project, order, expected):
    dataset = build(project, stream_spec(tokenizer={"tie_order": order}), events=table(*TIED))
    tokens = dataset.text().replace("<|", "").replace("|>", "")
    assert tokens == f"{expected} delta_time_0 Q0 b y"
    served = package.open(dataset.folder).tokenizer.encode({"events": table(*TIED)})
    assert served["input_ids"].to_pylist() == [dataset.rows()["1"]["input_ids"]]


def test_a_misspelled_class_is_warned_of(project):
    order = ["MEDS_BIRTH", "in", "*", "Out"]
    dataset = build(project, stream_spec(tokenizer={"tie_order": order}), events=table(*TIED))
    assert dataset.messages.count("`tie_order`") == 1
    assert "names the class 'Out'" in dataset.messages


@pytest.mark.parametrize(
    ("order", "naming"), [(["a", "a"], "'a' twice"), (True, "codes: true"), ({"code": 1}, "codes")]
)
def test_a_faulty_order_is_named(project, order, naming):
    project.write_spec(stream_spec(tokenizer={"tie_order": order}), events=table(*TIED))
    project.build_fails(status=2, naming=[naming])


def shuffled_spec(folder, seed, keys):
    """The same rows of four kinds of source, in an order that follows from the seed."""
    draw, shuffle = random.Random(0), random.Random(seed).shuffle

    def rows(count, **choices):
        choices |= {"id": range(6), "time": [1_700_000_000 + 60 * i for i in range(4)]}
        made = [{key: draw.choice(each) for key, each in choices.items()} for _ in range(count)]
        shuffle(made)
        return pa.Table.from_pylist(made)

    numbers, words = [None, -0.0, 0.0, 1.5, -3.0], [None, "", "u", "v w"]
    sources = [
        {"data": rows(200, code=["A//1", "A//2", "B", "B//1", None], n=numbers, w=words)}
        | {"long": {"code": "code", "number": "n", "word": "w"}},
        {"data": rows(150, c=["A", "B", "x", None], t=[*words, "A//1"], n=numbers)}
        | {"long": {"class": "c", "text": "t", "number": "n"}},
        {"data": rows(150, A=["p", "A//1", None], x=numbers, m=["a;b", "b", None])}
        | {"categorical": ["A", {"column": "m", "split": ";"}], "numeric": ["x"]},
    ]
    profile = {"data": pa.table({"id": range(6), "z": list("aabbcc")}), "profile": True}
    static = {"data": rows(20, s=list("abc")), "long": {"text": "s"}}
    for number, source in enumerate([*sources, profile, static]):
        source["path"] = folder / f"part{number}.parquet"
        pq.write_table(source.pop("data"), source["path"])
    timed = [source | {"time": "time"} for source in sources]
    options = {"tie_order": {"classes": ["x", "*", "A"], "codes": True}, "sample_size": 20}
    spec = stream_spec(static, profile | {"categorical": "z"}, *timed, tokenizer=options, **keys)
    return spec, folder / str(seed)


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
@pytest.mark.parametrize(
    "keys", [{}, {"max_events": 30}, {"splits": {"by": "last", "test": 5}}], ids=str
)
def test_with_codes_shuffling_the_input_changes_no_byte(tmp_path, keys):
    first = result_of(package.build, *shuffled_spec(tmp_path, 1, keys))[0]
    assert result_of(package.build, *shuffled_spec(tmp_path, 2, keys))[0] == first
    with ThreadPoolExecutor(1) as pool:
        found = result_of(package.build, *shuffled_spec(tmp_path, 3, keys), executor=pool, tasks=2)
    assert found[0] == first


def test_max_events_keeps_the_last_in_that_order(project):
    spec = stream_spec(tokenizer={"tie_order": ["*", "b"]}, max_events=2)
    assert build(project, spec, events=table(*TIED[:5])).text() == "<|out|> <|b|> z"


# ---- Ages ----

BORN = {1: "1724-01-01", 2: "1964-07-04", 3: "1930-02-11", 4: "2030-01-01"}


@pytest.mark.parametrize(
    ("max_age", "ages", "odd"), [(None, [None, 59, 93, None], 2), (89, [89, 59, 89, None], 1)]
)
def test_ages_out_of_range_are_counted_and_max_age_caps_them(project, max_age, ages, odd):
    rows = [row(*BIRTH, at=born, id=id_) for id_, born in BORN.items()]
    rows += [row("visit", id=id_) for id_ in [*BORN, 5]]
    dataset = build(project, stream_spec(LONG, tokenizer={"max_age": max_age}), events=table(*rows))
    assert [dataset.text(id_) for id_ in BORN] == [
        "<|visit|>" if age is None else f"<|age_{age}|> <|visit|>" for age in ages
    ]
    assert dataset.tally("age") == (4, odd)
    assert f"{odd} of 4 histories" in dataset.messages
    assert sum(token.startswith("<|age_") for token in dataset.listed) == (max_age or 120) + 1


def test_a_window_restates_the_top_age(project):
    rows = [row(*BIRTH, at=BORN[1]), *(row("visit", at=hour) for hour in range(20))]
    dataset = build(project, stream_spec(tokenizer={"max_age": 89}), events=table(*rows))
    assert "warning" not in dataset.messages
    (batch,) = package.open(dataset.folder).batches("train", max_events=3, window="latest")
    assert dataset.spellings[batch["input_ids"].flat[1]] == "<|age_89|>"
