"""The benchmark's peer gives evtok's output, and its check would notice if it did not."""

import json
from xml.etree import ElementTree

import polars as pl
import pytest

from bench import cap_cases, cluster_cases, plot, polars_kvt, shapes, shop_log
from bench.agree import check_agreement, check_events
from bench.json_cases import check_summary
from bench.measure import BenchError, Job, Settings, run_once
from bench.payments import generate, generate_csv, write_spec
from bench.report import Report, Target
from bench.step_cases import time_steps
from tests.conftest import BUILD
from tests.support.workloads import EVENTS


def test_polars_agrees_on_the_payments_workload(project, payments_spec):
    (data,) = payments_spec.parent.glob("*.parquet")
    polars_kvt.build(data, project.folder / "polars", sample_size=EVENTS)
    dataset = project.build(spec=payments_spec)
    check_agreement(dataset.folder, project.folder / "polars", same_sample=True)


def test_polars_agrees_from_csv_to_arrow(project):
    data = generate_csv(project.folder, 5000)
    write_spec(project.folder / "spec.yaml", data, 5000, "arrow")
    polars_kvt.build(data, project.folder / "polars", 5000, "arrow")
    check_agreement(project.build().folder, project.folder / "polars", same_sample=True)


@pytest.mark.parametrize("shape", shapes.AWKWARD.values(), ids=shapes.AWKWARD)
def test_each_awkward_shape_has_as_many_tokens_as_the_payments(project, shape):
    project.write("spec.yaml", json.dumps(shape(project.folder, 2000)))
    rows = 70 if shape is shapes.wide else 2000
    folder = project.build().folder
    assert check_events(folder, rows) == 14_000
    with pytest.raises(BenchError):
        check_events(folder, rows + 1)


@pytest.mark.parametrize("case", cap_cases.CASES.values(), ids=cap_cases.CASES)
def test_each_shape_for_the_cap_builds_at_both_sizes(tmp_path, case):
    report = case(Settings(BUILD / "evtok", tmp_path, tmp_path, events=2000, runs=1))
    assert [run.label.split()[1] for run in report.measurements] == ["uncapped", "capped", "capped"]


def test_the_tasks_case_counts_the_workers_reads(tmp_path):
    settings = Settings(BUILD / "evtok", tmp_path, tmp_path, events=2000, runs=1)
    cluster_cases.tasks(settings, (1, 2, 4))
    inputs = sum(path.stat().st_size for path in tmp_path.glob("payments-*-in-4/*"))
    assert json.loads((tmp_path / "tasks-4.json").read_text())["read"] > inputs > 100_000


@pytest.fixture
def outputs(project):
    data = generate(project.folder, 5000)
    write_spec(project.folder / "spec.yaml", data, sample_size=5000)
    polars_kvt.build(data, project.folder / "polars", sample_size=5000)
    return project.build().folder, project.folder / "polars"


@pytest.mark.parametrize("same_sample", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        pl.col("val_ids").list.reverse(),
        pl.col("times").list.reverse(),
        pl.col("sources").cast(pl.List(pl.Int64)),
    ],
    ids=["val_ids", "times", "type"],
)
def test_other_rows_are_a_disagreement(outputs, change, same_sample):
    check_agreement(*outputs, same_sample)
    (shard,) = outputs[1].glob("data/train/*")
    pl.read_parquet(shard.read_bytes()).with_columns(change).write_parquet(shard)
    with pytest.raises(BenchError):
        check_agreement(*outputs, same_sample)


def test_other_cuts_are_a_disagreement_only_with_the_same_sample(outputs):
    path = outputs[1] / "tokenizer.json"
    tokenizer = json.loads(path.read_text())
    tokenizer["num_bounds"]["balance"][0] -= 1
    path.write_text(json.dumps(tokenizer))
    check_agreement(*outputs, same_sample=False)
    with pytest.raises(BenchError, match="num_bounds"):
        check_agreement(*outputs, same_sample=True)


def test_polars_agrees_on_the_shop_log_and_on_no_other(project):
    data = shop_log.generate(project.folder, 1000)
    shop_log.write_spec(project.folder / "spec.yaml", data)
    summary = project.evtok.run("summary", "spec.yaml", "--json").stdout
    check_summary(summary, data)
    with pytest.raises(BenchError, match="differ"):
        check_summary(summary, shop_log.generate(project.folder, 999))


def test_even_the_shortest_steps_are_timed(tmp_path):
    spec = write_spec(tmp_path / "spec.yaml", generate(tmp_path, 5000), 5000)
    seconds = time_steps(spec, tmp_path / "out")
    assert list(seconds) == ["open", "read", "merge", "encode", "commit"]
    assert min(seconds.values()) > 0


def test_the_plot_has_a_bar_for_each_speed():
    targets = [Target("times as fast", value, 3, at_most=False) for value in (2, 10)]
    report = Report("", [], [*targets, Target("peak MB", 1, 2, at_most=True)])
    picture = ElementTree.fromstring(plot.draw({"a<b": report}))
    slower, faster = picture.findall(f"*[@fill='{plot.BAR}']")
    assert 0 < int(slower.get("width")) < int(faster.get("width"))


def test_a_peak_is_not_inherited_from_the_parent(tmp_path):
    ballast = b"x" * 200_000_000
    run = run_once(Job("shell", ["/bin/sh", "-c", ":"], tmp_path / "none"))
    assert run.peak_mb * 1e6 < len(ballast) / 4
