"""The main job, for an evtok that pip installed. scripts/test-install and cibuildwheel run it.

It imports only what evtok depends on. It reads ../examples and golden/.
"""

import argparse
import gzip
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from contextlib import chdir
from importlib import metadata
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import csv

import evtok

ROOT = Path(__file__).resolve().parents[1]
BANK = ROOT / "examples" / "bank"
GOLDEN = ROOT / "tests" / "golden"
PACKAGE = Path(evtok.__file__).resolve().parent


def command(*words):
    program = Path(sysconfig.get_path("scripts")) / "evtok"
    return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def from_a_csv_file_to_a_report():
    command("init", BANK / "payments.csv", "-o", "spec.yaml")
    command("build", "spec.yaml", "-o", "drafted")
    command("verify", "drafted")
    assert "merchant=Payroll" in command("show", "drafted", "A1024")
    assert "Payroll" in command("report", "drafted", "-o", "-")
    assert "--overwrite" in command("completion", "bash")


def each_scheme_from_tables_to_batches():
    for spec in (BANK / "spec.yaml", BANK / "stream.yaml", ROOT / "examples/shop/spec.yaml"):
        out = f"{spec.parent.name}-{spec.stem}"
        command("build", spec, "-o", f"{out}-by-command")
        dataset = evtok.build(spec, out, threads=2)
        dataset.verify()
        assert dataset.manifest == evtok.open(f"{out}-by-command").manifest
        view = {"view": dataset.views[0]} if dataset.views else {}
        assert list(dataset.batches("train", max_tokens=512, **view))
        yield f"{out} {dataset.manifest['checksum']}\n"


def serving():
    dataset = evtok.open("bank-spec")
    names = ("accounts", "payments", "logins")
    served = dataset.tokenizer.encode({name: csv.read_csv(BANK / f"{name}.csv") for name in names})
    assert served.num_rows == len(dataset)


def parquet_and_gzip_give_the_rows_of_csv():
    pq.write_table(csv.read_csv(BANK / "payments.csv"), "payments.parquet")
    Path("payments.csv.gz").write_bytes(gzip.compress((BANK / "payments.csv").read_bytes()))
    source = {"time": "booked_at", "categorical": ["merchant"], "numeric": ["amount"]}
    rows = []
    for path in (BANK / "payments.csv", Path("payments.parquet"), Path("payments.csv.gz")):
        spec = {"entity": "account_id", "sources": [source | {"path": str(path)}]}
        rows.append(pq.read_table(evtok.build(spec, f"from{path.suffix}").files()))
    assert rows[0].num_rows > 0 and rows[0] == rows[1] == rows[2]


def stored_datasets_open():
    folders = [path.parent for path in GOLDEN.rglob("manifest.json")]
    assert folders
    for folder in folders:
        evtok.open(folder).verify()


def a_custom_split_pattern():
    bpe = evtok.BPE.train(["ab-ab"] * 2, 300, "tiktoken", pattern=r"\p{Ll}+")
    assert bpe.encode("ab-ab") == [256, 256]


def the_wheel_stands_alone():
    files = [str(file) for file in metadata.files("evtok")]
    for library in ("yaml", "pcre2"):
        assert any(f".dist-info/licenses/{library}/" in file for file in files), library
        assert any(f"/lib{library}" in file for file in files), library
    if sys.platform == "linux":
        lines = Path("/proc/self/maps").read_text().splitlines()
        mapped = {Path(line.split(maxsplit=5)[-1]) for line in lines}
        carried = [path for path in mapped if path.name.startswith(("libyaml", "libpcre2"))]
        assert [path.parent for path in carried] == [PACKAGE.with_name("evtok.libs")] * 2, carried
        binaries = [*carried, *PACKAGE.glob("_core*.so")]
        assert [path for path in binaries if b".symtab" in path.read_bytes()] == [], "not stripped"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheel", action="store_true", help="it came from a repaired wheel")
    parser.add_argument("--checksums", type=Path, help="a file for those of the datasets")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", evtok.EvtokWarning)

    assert PACKAGE.is_relative_to(Path(sys.prefix).resolve()), f"{PACKAGE} is not installed here"
    assert all((PACKAGE / name).is_file() for name in ("py.typed", "_core.pyi"))
    if arguments.wheel:
        the_wheel_stands_alone()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        from_a_csv_file_to_a_report()
        checksums = "".join(each_scheme_from_tables_to_batches())
        serving()
        parquet_and_gzip_give_the_rows_of_csv()
        stored_datasets_open()
        a_custom_split_pattern()
    if arguments.checksums:
        arguments.checksums.write_text(checksums)
    print(
        f"evtok {evtok.__version__} works on Python {platform.python_version()}",
        f"and {' '.join(platform.libc_ver())}; compiler on the PATH: {shutil.which('cc')}",
    )


if __name__ == "__main__":
    main()
