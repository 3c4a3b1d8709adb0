"""Writing a pyarrow table in the format that a file's name asks for, and reading text files."""

import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq

from tests.model.cells import text_of

CODECS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}


def is_text(path):
    return ".csv" in path.suffixes or ".tsv" in path.suffixes


def csv_line(cells, delimiter):
    def quoted(text):
        plain = not set(text) & {delimiter, '"', "\r", "\n"}
        return text if plain else '"' + text.replace('"', '""') + '"'

    return delimiter.join(quoted(text_of(cell)) for cell in cells) + "\n"


def csv_text(table, delimiter=","):
    lines = [table.column_names, *(row.values() for row in table.to_pylist())]
    return "".join(csv_line(cells, delimiter) for cells in lines)


def write_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_text(path):
        with pa.output_stream(str(path), compression=CODECS.get(path.suffix)) as file:
            file.write(csv_text(table, "\t" if ".tsv" in path.suffixes else ",").encode())
    elif path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)


def rows_as_stored(path, table):
    """The rows that a reader of `path` finds: in a text file, every cell is its own text."""
    if not is_text(path):
        return table.to_pylist()
    return [{name: text_of(cell) for name, cell in row.items()} for row in table.to_pylist()]


def read_csv(path, delimiter=",", columns=None):
    with pa.input_stream(str(path)) as file:
        text = io.StringIO(file.read().decode(), newline="")
    return list(csv.DictReader(text, columns, delimiter=delimiter))
