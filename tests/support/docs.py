"""The manual's pages, their blocks of code, and running those as a reader would."""

import contextlib
import io
import re
import shlex
import shutil
import textwrap
from dataclasses import dataclass
from glob import glob

import yaml

from tests.support.command import ROOT

PAGES = ["README.md", "CONTRIBUTING.md", "examples/README.md"]
PAGES += sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))

# A block of Python, a spec or a command that matches is not run. Nothing else is exempt.
ELSEWHERE = re.compile(
    r"""://                         # It names a bucket or a host.
    | \bClient\( | --scheduler      # It needs a Dask cluster.
    | \bSparkSession\b | \bexecutor=  # It needs Spark, or a script that workers can import.
    | ^(pip|cmake|cc)\s             # It installs or compiles.""",
    re.VERBOSE,
)
NEEDS_TORCH = re.compile(r"^(import|from) (evtok\.)?(torch|hf)\b", re.MULTILINE)

# An indented block that starts with one of these is commands; any other is a figure.
PROGRAMS = re.compile(r"(build/)?evtok |make\b|pip |cmake |cc |python3? |git ")

BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```\n|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)",
    re.MULTILINE,
)


@dataclass
class Block:
    place: str
    language: str
    code: str
    output: str | None = None  # A `text` block right after it, in which ... is any text.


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


def whole_spec(part):
    """A page may show just sources, the keys of one, or top-level keys."""
    source = {"path": "absent.csv", "time": "at", "categorical": ["kind"]}
    if isinstance(part, list):
        return {"sources": part}
    if part.keys() & {"sources", "tokenizer", "splits", "output", "views"}:
        return {"sources": [source]} | part
    return {"sources": [source | part]}


class Session:
    """One page's blocks, in order, in a working folder that has a copy of examples/."""

    def __init__(self, evtok, folder):
        shutil.copytree(ROOT / "examples", folder / "examples")
        (folder / "build").mkdir()
        self.evtok, self.folder, self.names = evtok.inside(folder), folder, {}

    def run(self, block):
        runners = {"python": self.run_python, "sh": self.run_commands, "yaml": self.run_spec}
        if block.language not in runners:
            assert block.language in ("c", "cmake", "figure", "json", "text"), block.place
            return
        try:
            with contextlib.chdir(self.folder):
                printed = runners[block.language](block)
            if block.output is not None:
                pattern = ".*".join(map(re.escape, block.output.rstrip().split("...")))
                same = re.fullmatch(pattern, printed.rstrip(), re.DOTALL)
                assert same, f"the page shows:\n{block.output}but it prints:\n{printed}"
        except Exception as error:
            error.add_note(f"in the block at {block.place}")
            raise

    def run_python(self, block):
        code = compile(block.code, block.place, "exec")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if not ELSEWHERE.search(block.code):
                exec(code, self.names)
        return printed.getvalue()

    def run_commands(self, block):
        """Give what the last one prints. Of `make`, only the target's existence is checked."""
        printed = ""
        for line in block.code.replace("\\\n", " ").splitlines():
            if not line or ELSEWHERE.search(line):
                continue
            program, *words = shlex.split(line, comments=True)
            if program == "make":
                targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
                assert {word for word in words if "=" not in word} <= set(targets), line
                continue
            assert program in ("evtok", "build/evtok"), f"no rule says how to run: {line}"
            words = [each for word in words for each in sorted(glob(word)) or [word]]
            printed = self.evtok.run(*words).stdout
        return printed

    def run_spec(self, block):
        """It becomes spec.yaml, and must build unless its made-up files are all that is wrong."""
        part = yaml.safe_load(block.code)
        if ELSEWHERE.search(block.code):
            return ""
        scheme = {"scheme": "stream"} if "stream.md" in block.place else {}
        spec = scheme | whole_spec(part)
        (self.folder / "spec.yaml").write_text(block.code if spec == part else yaml.safe_dump(spec))
        done = self.evtok.run("build", "spec.yaml", "-o", "trial", "--overwrite", status=None)
        absent = re.search(
            "(there is no file or folder|no file matches) '(?!.*examples/)", done.stderr
        )
        assert done.returncode == 0 or (done.returncode == 1 and absent), done.stderr
        return ""
