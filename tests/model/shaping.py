"""The shaping keys, a row at a time. A lookup's table is among the tables, under its `name`."""

from dataclasses import dataclass

from tests.model.cells import is_missing, text_of
from tests.model.ids import id_of


def as_list(value):
    return value if isinstance(value, list) else [value]


def as_pairs(names):
    """From the source's names to the table's."""
    return names if isinstance(names, dict) else {name: name for name in as_list(names)}


def key_of(cell):
    return id_of(cell) or None


@dataclass
class Row:
    """Indexing it gives the cell that a name stands for."""

    source: dict
    cells: dict

    def __getitem__(self, name):
        return self.evaluate(name, self.source.get("missing", []))

    def as_id(self, name):
        return key_of(self.evaluate(name, []))

    def evaluate(self, expression, missing, defining=None):
        if isinstance(expression, str):
            if expression != defining and expression in self.source.get("columns", {}):
                return self.evaluate(self.source["columns"][expression], missing, expression)
            cell = self.cells[expression]
            spelled = text_of(cell).strip() in [text_of(word).strip() for word in missing]
            return None if is_missing(cell) or spelled else cell
        ((form, argument),) = expression.items()
        if form == "const":
            return text_of(argument)
        parts = [self.evaluate(part, missing, defining) for part in argument]
        parts = [
            part if isinstance(name, dict) or text_of(part).strip() else None
            for name, part in zip(argument, parts, strict=True)
        ]
        if form == "concat":
            return None if None in parts else "".join(map(text_of, parts))
        return next((part for part in parts if part is not None), None)

    def passes(self, entity_column=None):
        for name, values in self.source.get("where", {}).items():
            found = self.as_id(name) if name == entity_column else key_of(self[name])
            if found not in map(key_of, as_list(values)):
                return False
        return True


def index_table(lookup, key_columns, tables):
    rows = (Row(lookup, cells) for cells in tables[lookup["name"]])
    index = {tuple(map(row.as_id, key_columns)): row.cells for row in rows if row.passes()}
    return {key: cells for key, cells in index.items() if None not in key}


def shape(source, entity_column, tables, account):
    """Yield the rows that `where` keeps, and count the others and the lookups' misses."""
    lookups = as_list(source.get("lookup", []))
    indexes = [index_table(entry, as_pairs(entry["key"]).values(), tables) for entry in lookups]
    for cells in tables[source["name"]]:
        row, misses = Row(source, dict(cells)), []
        for lookup, index in zip(lookups, indexes, strict=True):
            match = index.get(tuple(map(row.as_id, as_pairs(lookup["key"]))))
            if match is None:
                misses.append((lookup["name"], "no_match"))
            for here, there in as_pairs(lookup["take"]).items():
                row.cells[here] = match[there] if match else None
        if row.passes(entity_column):
            account.cells.update(misses)
            yield row
        else:
            account.left_out["where"] += 1


def listed_splits(spec, tables):
    """Each entity's split by the user's own table, or None if the spec has none."""
    splits = spec.get("splits", {})
    if "name" not in splits:
        return None
    index = index_table(splits, [splits.get("entity") or spec["entity"]], tables)
    return {entity: cells[splits.get("column", "split")] for (entity,), cells in index.items()}
