"""What a case found, and how it is printed."""

from dataclasses import dataclass

from bench.measure import Measurement


@dataclass(frozen=True)
class Target:
    label: str
    value: float
    limit: float
    at_most: bool

    @property
    def met(self) -> bool:
        return self.value <= self.limit if self.at_most else self.value >= self.limit


@dataclass(frozen=True)
class Report:
    title: str
    measurements: list[Measurement]
    targets: list[Target]


def print_report(report: Report) -> None:
    labels = [run.label for run in report.measurements] + [goal.label for goal in report.targets]
    width = max(map(len, labels), default=0)
    print(f"\n{report.title}")
    for run in report.measurements:
        cpu = f"{run.cpu_seconds:8.2f} s of CPU"
        print(f"  {run.label:{width}} {run.seconds:8.2f} s {run.peak_mb:7.0f} MB {cpu}")
    for target in report.targets:
        bound = "at most" if target.at_most else "at least"
        verdict = "met" if target.met else "MISSED"
        print(
            f"  {target.label:{width}} {target.value:8.2f}   "
            f"target: {bound} {target.limit:g}, {verdict}",
            flush=True,
        )
