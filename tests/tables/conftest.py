import csv
import io

import numpy as np
import pytest

from separatrix.errors import in_a_shell
from separatrix.tables.formats import read_table
from separatrix.tables.formats.streams import Upload
from separatrix.tables.loading import dataset_from_table
from separatrix.tables.options import ReadOptions
from separatrix.tables.predictions import write_predictions


@pytest.fixture(autouse=True)
def options_as_in_a_shell():
    token = in_a_shell.set(True)
    yield
    in_a_shell.reset(token)


@pytest.fixture
def read():
    """The dataset of a table given as text or bytes."""

    def dataset(content, **options):
        content = content.encode() if isinstance(content, str) else content
        given = ReadOptions(**options)
        return dataset_from_table(read_table(Upload("data.csv", content), given), given)

    return dataset


@pytest.fixture
def read_column(read):
    """The dataset of one column, x, beside labels that alternate."""

    def dataset(cells, delimiter=",", **options):
        text = io.StringIO()
        rows = [("x", "y"), *((cell, row % 2) for row, cell in enumerate(cells))]
        csv.writer(text, delimiter=delimiter).writerows(rows)
        return read(text.getvalue(), **options)

    return dataset


@pytest.fixture
def predict(tmp_path):
    """The rows written for a new file by a model whose "probability" is the sum of the terms."""

    def rows(spec, source, **options):
        if isinstance(source, str):
            (tmp_path / "new.csv").write_bytes(source.encode())
            source = tmp_path / "new.csv"

        def score(X):
            total = np.asarray(X.sum(axis=1), float)
            return total > 0, {"probability": total}

        write_predictions(source, ReadOptions(**options), spec, ("0", "1"), score, out := io.BytesIO())
        return list(csv.DictReader(io.StringIO(out.getvalue().decode(), newline="")))

    return rows
