"""Running `evtok init`, and building what it drafts with no edit."""

import functools
import json

import yaml

from tests.support.dataset import Dataset

ROLES = ("categorical", "numeric", "signed", "text", "milestones")


def lines(header, rows):
    return "".join(f"{line}\n" for line in [header, *rows])


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Draft:
    """A draft, and the dataset that it builds."""

    def __init__(self, project, *arguments):
        done = project.evtok.run("init", *arguments)
        self.text, self.warnings = done.stdout, done.stderr
        self.spec = yaml.safe_load(self.text)
        self.sources = {source["name"]: source for source in self.spec["sources"]}
        self.source = self.spec["sources"][0]
        self.project = project
        project.write("spec.yaml", self.text)
        project.evtok.run("build", "spec.yaml", "-o", "out", "--overwrite")
        self.manifest = json.loads((project.folder / "out" / "manifest.json").read_text())

    @functools.cached_property
    def dataset(self):
        return Dataset(self.project.folder / "out")

    @property
    def comments(self):
        return " ".join(line.partition("# ")[2] for line in self.text.splitlines())

    def roles(self, name=None):
        source = self.sources[name] if name else self.source
        return {
            entry if isinstance(entry, str) else entry["column"]: role
            for role in ROLES
            for entry in source.get(role, [])
        }

    def groups(self, name=None):
        """The `by` of each number that has one."""
        source = self.sources[name] if name else self.source
        entries = source.get("numeric", []) + source.get("signed", [])
        return {entry["column"]: entry["by"] for entry in entries if isinstance(entry, dict)}

    def reason(self, column):
        """Why the column is left out."""
        return self.comments.split(f"Left out '{column}': ")[1].split(". ")[0]

    def history(self, entity):
        return self.project.evtok.json("show", "out", entity)["events"]

    def times(self, entity):
        return [event["time"].removesuffix("Z") for event in self.history(entity)]

    def values(self, entity, key):
        fields = (field for event in self.history(entity) for field in event["fields"])
        return [field["value"] for field in fields if field["key"] == key]

    @property
    def counts(self):
        return self.manifest["entities"], self.manifest["events"]

    def span(self):
        """The dates of the last source's first and last events."""
        source = self.project.evtok.json("summary", "spec.yaml")["sources"][-1]
        return source["min_time"][:10], source["max_time"][:10]
