"""The manual's pages, their blocks of code, and running those as a reader would.

A page's blocks run in order, in one folder. That starts with the scripts that the page links to,
and with a copy of examples/ if the page's code names it. A page of the reference that shows no
spec also has the bank's spec.yaml and tables there.

- Python runs in one namespace. A block that starts with a comment such as `# train.py` is saved as
  that file instead, for a command to run.
- A spec is saved as spec.yaml, or under the name in such a comment, and is built as a trial.
- A `text` block right after code is what that prints, or what its last command does.
- `/shared/` stands for the folder, and `SCHEDULER`, `S3_ENDPOINT` and buckets for the tests' own.
- Code that needs PyTorch runs in tests/training, Spark or Dask in tests/spark, a bucket in
  tests/cloud, and the GPU library in tests/gpu.
"""

import ast
import contextlib
import io
import math
import re
import shlex
import shutil
import sys
import textwrap
from dataclasses import dataclass
from glob import glob

import yaml

from tests.support.command import ROOT, Command

PAGES = ["README.md", "CONTRIBUTING.md", "examples/README.md"]
PAGES += sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))

# A block of Python or a command that matches is not run. Nothing else is exempt.
ELSEWHERE = re.compile(
    r"""^from\ (dask_jobqueue|dask_kubernetes|mpi4py)\b  # It needs Slurm, Kubernetes or MPI.
    | ^(pip|cmake|cc)\s                                  # It installs or compiles.
    | \b(?!(s3|gs|tcp)://)\w+://(?!127\.0\.0\.1:9000)    # It names a host that has no stand-in.
    | \btcp://(?!scheduler:8786)""",
    re.VERBOSE | re.MULTILINE,
)
BUCKET = re.compile(r"\b(s3|gs)://([\w.-]+)")
SCHEDULER, S3_ENDPOINT = "tcp://scheduler:8786", "http://127.0.0.1:9000"
NEEDS = {
    "torch": re.compile(r"^(import|from) ((evtok\.)?(torch|hf)|transformers)\b|^torchrun ", re.M),
    "cluster": re.compile(rf"\bSparkSession\b|\bevtok\.spark\b|{SCHEDULER}"),
    "buckets": BUCKET,
    "gpu": re.compile(r"--device cuda|\bbuild\(.*device=|\bkeep_on_device\b|\bGPUEngine\b"),
}

# An indented block that starts with one of these is commands; any other is a figure.
PROGRAMS = re.compile(r"(build/)?evtok |make\b|pip |cmake |cc |python3? |torchrun |git ")
INTERPRETERS = {
    "python": Command([sys.executable]),
    "torchrun": Command([sys.executable, "-m", "torch.distributed.run"]),
}

BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```\n|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)",
    re.MULTILINE,
)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|yaml))\n")
DECIMAL = r"(\d+\.\d+)"


@dataclass
class Block:
    place: str
    language: str
    code: str
    output: str | None = None  # A `text` block right after it, in which ... is any text.

    @property
    def needs(self):
        if self.language not in ("python", "sh", "yaml"):
            return set()
        return {need for need, sign in NEEDS.items() if sign.search(self.code)}


def blocks_of(text, page):
    blocks, end = [], 0
    for match in BLOCK.finditer(text):
        code = match["fenced"] or textwrap.dedent(match["indented"])
        language = match["language"] or ("sh" if PROGRAMS.match(code) else "figure")
        if language == "text" and blocks and not text[end : match.start()].strip():
            blocks[-1].output = code
        else:
            line = text.count("\n", 0, match.start()) + 1
            blocks.append(Block(f"{page}:{line}", language, code))
        end = match.end()
    return blocks


def read_blocks(page):
    return blocks_of((ROOT / page).read_text("utf-8"), page)


def pages_that_need(need):
    return [page for page in PAGES if any(need in block.needs for block in read_blocks(page))]


def whole_spec(part):
    """A page may show just sources, the keys of one, or top-level keys."""
    source = {"path": "absent.csv", "time": "at", "categorical": ["kind"]}
    if isinstance(part, list):
        return {"sources": part}
    if part.keys() & {"sources", "tokenizer", "splits", "output", "views"}:
        return {"sources": [source]} | part
    return {"sources": [source | part]}


def shows(shown, printed, tolerance=0):
    """With a tolerance, a decimal may be off by that much, or by that share of itself."""
    parts = re.split(DECIMAL, shown.rstrip()) if tolerance else [shown.rstrip()]
    texts = (".*".join(map(re.escape, text.split("..."))) for text in parts[0::2])
    match = re.fullmatch(DECIMAL.join(texts), printed.rstrip(), re.DOTALL)
    return bool(match) and all(
        math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=tolerance)
        for a, b in zip(parts[1::2], match.groups(), strict=True)
    )


def names_bound_by(code):
    nodes = list(ast.walk(ast.parse(code)))
    stored = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    names = [getattr(node, "asname", None) or getattr(node, "name", None) for node in nodes]
    names += [getattr(node, "id", None) for node in stored]
    return {name.partition(".")[0] for name in names if name}


class Session:
    """One page's blocks. It passes over those that need what it does not have."""

    def __init__(self, evtok, folder, has=()):
        (folder / "build").mkdir()
        self.programs = INTERPRETERS | {"evtok": evtok, "build/evtok": evtok}
        self.folder, self.has = folder, set(has)
        self.names = {"__name__": "__main__"}
        self.lacking = set()  # The names and scripts of the blocks that were passed over.
        self.placeholders = {"/shared/": f"{folder}/"}
        self.servers = contextlib.ExitStack()

    def run_page(self, page):
        path, blocks = ROOT / page, read_blocks(page)
        if any("examples/" in block.code for block in blocks):
            shutil.copytree(ROOT / "examples", self.folder / "examples")
        if page.startswith("docs/reference/") and all(each.language != "yaml" for each in blocks):
            shutil.copytree(ROOT / "examples" / "bank", self.folder, dirs_exist_ok=True)
        for script in re.findall(r"\]\(([\w./-]+\.py)\)", path.read_text("utf-8")):
            shutil.copy(path.parent / script, self.folder)
        with self.servers:
            for block in blocks:
                self.run(block)

    def run(self, block):
        runners = {"python": self.run_python, "sh": self.run_commands, "yaml": self.run_spec}
        if block.language not in runners:
            assert block.language in ("c", "cmake", "figure", "json", "text"), block.place
            return
        if not block.needs <= self.has:
            self.pass_over(block)
            return
        try:
            with contextlib.chdir(self.folder):
                printed = runners[block.language](block)
            if block.output is not None and printed is not None:
                self.check(block, printed)
        except Exception as error:
            error.add_note(f"in the block at {block.place}")
            raise

    def check(self, block, printed):
        # Training rounds differently on each kind of processor.
        trained = "torch" in self.names or "torch" in block.needs
        same = shows(block.output, printed, tolerance=0.05 if trained else 0)
        assert same, f"the page shows:\n{block.output}but it prints:\n{printed}"

    def pass_over(self, block):
        if name := FILE_NAME.match(block.code):
            self.lacking.add(name[1])
        elif block.language == "python":
            self.lacking |= names_bound_by(block.code)

    def filled_in(self, code):
        if SCHEDULER in code and SCHEDULER not in self.placeholders:
            from tests.support.cluster import local_client  # Dask takes a second to import.

            client = self.servers.enter_context(local_client(1))
            self.placeholders[SCHEDULER] = client.scheduler.address
            self.servers.callback(self.close_clients, type(client))
        for placeholder, value in self.placeholders.items():
            code = re.sub(rf"(?<![\w.]){re.escape(placeholder)}", value, code)
        return code

    def close_clients(self, kind):
        """One that a page leaves open would be the default client of later tests."""
        with contextlib.suppress(ValueError):  # There is no default client left.
            while True:
                kind.current().close()

    def run_python(self, block):
        compile(block.code, block.place, "exec")
        if ELSEWHERE.search(block.code):
            return None
        source = self.filled_in(block.code)
        if name := FILE_NAME.match(source):
            (self.folder / name[1]).write_text(source, "utf-8")
            return ""
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(source, block.place, "exec"), self.names)
        except NameError as error:
            if error.name not in self.lacking:
                raise
            self.pass_over(block)
            return None
        return printed.getvalue()

    def run_commands(self, block):
        """Give what the last one prints. Of `make`, only the target's existence is checked."""
        printed = None
        for line in filter(None, block.code.replace("\\\n", " ").splitlines()):
            if ELSEWHERE.search(line) or self.lacking & set(re.findall(r"\S+\.(?:py|yaml)", line)):
                printed = None
                continue
            program, *words = shlex.split(self.filled_in(line), comments=True)
            if program == "make":
                targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
                assert {word for word in words if "=" not in word} <= set(targets), line
                continue
            assert program in self.programs, f"no rule says how to run: {line}"
            if "--scheduler" in words:  # Only the command that pip installs has it.
                program, words = "python", ["-m", "evtok", *words]
            words = [each for word in words for each in sorted(glob(word)) or [word]]
            printed = self.programs[program].run(*words).stdout
        return printed

    def run_spec(self, block):
        """It must build, unless its made-up files are all that is wrong."""
        if ELSEWHERE.search(block.code):
            return None
        text = self.filled_in(block.code)
        part, named = yaml.safe_load(text), FILE_NAME.match(text)
        scheme = {"scheme": "stream"} if "stream.md" in block.place else {}
        spec, name = scheme | whole_spec(part), named[1] if named else "spec.yaml"
        (self.folder / name).write_text(text if spec == part else yaml.safe_dump(spec), "utf-8")
        done = self.programs["evtok"].run("build", name, "-o", "trial", "--overwrite", status=None)
        absent = re.search(
            "(there is no file or folder|no file matches) '(?!.*examples/)", done.stderr
        )
        assert done.returncode == 0 or (done.returncode == 1 and absent), done.stderr
        return ""
