"""The cases that run the stream scheme on the records workload."""

from pathlib import Path

from bench import records
from bench.agree import check_same_content
from bench.fastpragma_cases import PYTHON, install_references
from bench.measure import BenchError, Job, Settings, measure
from bench.report import Report, Target

MODULES = ["evtok.dbtoken", "dbtoken"]
TEXT_MODES = ["concept", "bpe"]


def peer_job(settings: Settings, module: str, text_mode: str, data: Path) -> Job:
    output = settings.scratch / f"{module}-{text_mode}"
    argv: list[str | Path] = [PYTHON, "-m", "bench.dbtoken_peer", module, text_mode, data, output]
    return Job(f"{module}, {text_mode}", argv, output, times_itself=True)


def speed(settings: Settings) -> Report:
    """The drop-in beside the released dbtoken, on a fifth of --events."""
    install_references()
    rows = settings.events // 5
    data = records.generate(settings.cache, rows)
    measurements, targets = [], []
    for text_mode in TEXT_MODES:
        jobs = [peer_job(settings, module, text_mode, data) for module in MODULES]
        ours, theirs = measure(jobs, settings.runs)
        if len({(job.output / "digest").read_text() for job in jobs}) > 1:
            raise BenchError(f"the tokens differ with {text_mode} text")
        measurements += [ours, theirs]
        ratio = theirs.seconds / ours.seconds
        targets.append(Target(f"times as fast, {text_mode}", ratio, 50, at_most=False))
    return Report(f"{rows:,} rows trained on and encoded; the tokens agree", measurements, targets)


def memory(settings: Settings) -> Report:
    """Ten times --events as long rows, under --memory 512M."""
    rows = 10 * settings.events
    spec = records.write_spec(
        settings.scratch / "spec.yaml", records.generate(settings.cache, rows)
    )
    jobs = []
    for name, flags in [("default threads", []), ("8 threads", ["--threads", "8"])]:
        output = settings.scratch / name
        argv: list[str | Path] = [settings.evtok, "build", spec, "-o", output, "--memory", "512M"]
        jobs.append(Job(name, [*argv, *flags], output))
    runs = measure(jobs, settings.runs)
    check_same_content(jobs[0].output, jobs[1].output)
    targets = [Target(f"peak MB, {run.label}", run.peak_mb, 640, at_most=True) for run in runs]
    return Report(f"{rows:,} long rows under a memory cap", runs, targets)
