"""Saving a proof with how its file was read, and verifying it against that file later."""

import dataclasses
import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import msgspec
import numpy as np
from flint import fmpz
from msgspec.structs import replace

from separatrix.arrays import Indices
from separatrix.matrix.hashing import row_hashes
from separatrix.matrix.rows import Rows
from separatrix.matrix.threads import serial_blas
from separatrix.models.document import as_record, read_document, write_document
from separatrix.proofs.certificate import Balance, Certificate, Direction, Verdict
from separatrix.proofs.checker import Rejected
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.contrasts import contrast_rows
from separatrix.proofs.fewest.checker import ErrorProof, Packing
from separatrix.proofs.fewest.result import FewestErrors
from separatrix.proofs.problem import Problem
from separatrix.proofs.result import Separability, verify_certificate
from separatrix.tables.dataset import Dataset
from separatrix.tables.features import INTERCEPT, Record
from separatrix.tables.legacy_rules import FORMAT_1_PROOF_RULES, FORMAT_2_PROOF_RULES
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import listed
from separatrix.tables.spelling import folded, unique_names

VERSION = 3
_WHOLE = re.compile(r"-?[1-9][0-9]{0,99999}")

# Pairs of a term and a whole number. Those are text, because they are longer than most JSON readers can hold.
_Named = tuple[tuple[str, str], ...]


class _Rows(Record, frozen=True):
    rows: tuple[int, ...]  # numbered from 1, as in the file
    whole_weights: tuple[str, ...] = ()
    weights: tuple[float, ...] = ()
    columns: tuple[str, ...] = ()
    relations: tuple[_Named, ...] = ()
    remainders: tuple[tuple[str, _Named], ...] = ()


class _Certificate(Record, frozen=True, kw_only=True):
    verdict: Literal["complete", "quasi-complete", "overlap"]
    separated_rows: int
    direction: _Named
    balance: _Rows | None = None
    witness: _Rows | None = None


class _FewestErrors(Record, frozen=True, kw_only=True):
    lower: float
    upper: float
    direction: _Named
    pairs: tuple[tuple[int, int], ...]
    witnesses: tuple[_Rows, ...]
    cases: tuple[int | Packing, ...]


class SavedProof(_Certificate, frozen=True, kw_only=True):
    """With several classes or no intercept, its rows are the contrasts, numbered from 1, and its terms theirs."""

    rows: int
    positive: str | None = None
    classes: tuple[str, ...] = ()  # if there are more than two
    numbers: Literal["decimal", "binary"]
    options: ReadOptions
    terms: tuple[str, ...]
    labels_sha256: str
    values_sha256: str
    against_the_rest: dict[str, _Certificate] = msgspec.field(default_factory=dict)
    fewest_errors: _FewestErrors | None = None


@dataclasses.dataclass(frozen=True)
class _Question:
    """What a certificate is about, with the name of each position and the number of each row."""

    rows: Rows
    names: list[str]
    row_numbers: Indices

    @classmethod
    def of(cls, dataset: Dataset, terms: Sequence[str]) -> _Question:
        if len(dataset.classes) == 2 and dataset.has_intercept:
            # Trials make two rows of one, so those are counted anew.
            numbers = np.arange(1, len(dataset.y) + 1) if dataset.report.trials else dataset.row_numbers
            return cls(dataset.rows, [INTERCEPT, *terms], numbers)
        own = [INTERCEPT] * dataset.has_intercept + list(terms)
        names = unique_names(["offset", *(f"{label}: {term}" for label in dataset.classes[1:] for term in own)])
        contrasts = contrast_rows(dataset.rows, len(dataset.classes), dataset.has_intercept)
        return cls(contrasts, names, np.arange(1, contrasts.count + 1))

    def named(self, direction: Direction) -> _Named:
        return tuple((self.names[position], str(fmpz(value))) for position, value in sorted(direction.items()))

    def numbers(self, indices: Sequence[int]) -> Any:
        return tuple(self.row_numbers[list(indices)].tolist())

    def numbered(self, balance: Balance) -> _Rows:
        return _Rows(
            self.numbers(balance.rows),
            tuple(str(fmpz(weight)) for weight in balance.weights) if balance.is_exact else (),
            () if balance.is_exact else balance.weights,
            tuple(self.names[position] for position in balance.columns),
            tuple(map(self.named, balance.relations)),
            tuple((self.names[position], self.named(each)) for position, each in balance.remainders.items()),
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: str) -> int:
        if name not in self._positions:
            raise Rejected(f"The proof uses a term, {name}, that the data does not have.")
        return self._positions[name]

    def direction(self, pairs: _Named) -> Direction:
        return {self.position(name): _whole(value) for name, value in pairs}

    def indices(self, rows: Sequence[int]) -> Any:
        numbers = self.row_numbers
        if all(0 < row <= numbers[-1] for row in rows) and (numbers[found := numbers.searchsorted(rows)] == rows).all():
            return tuple(found.tolist())
        raise Rejected("The proof uses a row that is not among the data's.")

    def balance(self, saved: _Rows) -> Balance:
        return Balance(
            self.indices(saved.rows),
            saved.weights or tuple(map(_whole, saved.whole_weights)),
            tuple(map(self.position, saved.columns)),
            tuple(map(self.direction, saved.relations)),
            {self.position(name): self.direction(pairs) for name, pairs in saved.remainders},
        )


def _whole(text: str) -> int:
    if not _WHOLE.fullmatch(text):
        raise Rejected("The proof holds something other than a non-zero whole number where one belongs.")
    return int(fmpz(text))


def _digests(dataset: Dataset) -> tuple[str, str]:
    """Of the labels and of the values. Neither depends on the layout of X, nor on how it is cut into blocks."""
    hashes = dataset.rows.vector(row_hashes).astype("<u8")
    labels = dataset.y.astype(bool if len(dataset.classes) == 2 else "<i4")
    return hashlib.sha256(labels.tobytes()).hexdigest(), hashlib.sha256(hashes.tobytes()).hexdigest()


def _saved(certificate: Certificate, dataset: Dataset) -> _Certificate:
    question = _Question.of(dataset, dataset.spec.names)
    return _Certificate(
        verdict=certificate.verdict.value,  # type: ignore[arg-type]
        separated_rows=certificate.separated_rows,
        direction=question.named(certificate.direction),
        balance=question.numbered(certificate.balance) if certificate.balance else None,
        witness=question.numbered(certificate.witness) if certificate.witness else None,
    )


def _saved_errors(fewest: FewestErrors, dataset: Dataset) -> _FewestErrors:
    question, proof = _Question.of(dataset, dataset.spec.names), fewest.proof
    return _FewestErrors(
        lower=fewest.lower,
        upper=fewest.upper,
        direction=question.named(proof.direction),
        pairs=tuple(map(question.numbers, proof.pairs)),
        witnesses=tuple(map(question.numbered, proof.witnesses)),
        cases=tuple(question.numbers([case])[0] if isinstance(case, int) else case for case in proof.cases),
    )


def save_proof(
    result: Separability | ClassSeparability,
    dataset: Dataset,
    path: str | PathLike[str],
    fewest: FewestErrors | None = None,
) -> None:
    assert result.certificate is not None
    (labels, values), classes = _digests(dataset), tuple(map(str, dataset.classes))
    each = result.each_against_the_rest.values() if isinstance(result, ClassSeparability) else ()
    proof = SavedProof(
        **msgspec.structs.asdict(_saved(result.certificate, dataset)),
        rows=len(dataset.y),
        positive=classes[1] if len(classes) == 2 else None,
        classes=classes if len(classes) > 2 else (),
        numbers="decimal" if dataset.decimal else "binary",
        options=replace(dataset.options, target=dataset.target),
        terms=tuple(dataset.spec.names),
        labels_sha256=labels,
        values_sha256=values,
        against_the_rest={
            classes[number]: _saved(own.certificate, dataset.against_the_rest(number))
            for number, own in enumerate(each)
            if own.certificate
        },
        fewest_errors=_saved_errors(fewest, dataset) if fewest else None,
    )
    write_document(path, "proof", VERSION, msgspec.to_builtins(proof))


def load_proof(path: str | PathLike[str]) -> SavedProof:
    version, document = read_document(path, "proof", VERSION)
    proof = as_record(document, SavedProof, path)
    return replace(proof, options=_migrate_options(proof, version))


def _migrate_options(proof: SavedProof, version: int) -> ReadOptions:
    """Return options that read the data as the release that wrote this version did."""
    options = proof.options
    if version == 1:
        positive = options.positive or proof.positive
        return replace(options, weight_type="frequency", positive=positive, legacy_rules=FORMAT_1_PROOF_RULES)
    return replace(options, legacy_rules=FORMAT_2_PROOF_RULES) if version == 2 else options


def _in_order_of(terms: tuple[str, ...], dataset: Dataset) -> Dataset:
    """The file's columns may have been moved since."""
    if terms == tuple(names := dataset.spec.names) or sorted(terms) != sorted(names):
        return dataset
    place = {name: index for index, name in enumerate(names)}
    order = [place[name] for name in terms]
    spec = replace(dataset.spec, terms=tuple(dataset.spec.terms[index] for index in order))
    return dataclasses.replace(dataset, X=dataset.X[:, order], spec=spec)


def verify_proof(proof: SavedProof, dataset: Dataset) -> None:
    """Raises `Rejected` with the reason, unless the proof holds and this is the data that it was made for."""
    classes = tuple(map(str, dataset.classes))
    if proof.classes != classes * (len(classes) > 2) or not proof.against_the_rest.keys() <= set(proof.classes):
        raise Rejected(
            f"The proof is about {listed(proof.classes) or 'two classes'}, and the data has {listed(classes)}."
        )
    if len(classes) == 2 and proof.positive != classes[1]:
        raise Rejected(f"The proof's positive class is {proof.positive}, and the data's is {classes[1]}.")
    if proof.rows != len(dataset.y):
        raise Rejected(f"The proof is about {proof.rows:,} rows, and the data has {len(dataset.y):,}.")
    dataset = _in_order_of(proof.terms, dataset)
    if list(map(folded, proof.terms)) != list(map(folded, dataset.spec.names)):
        raise Rejected(f"The proof is about {listed(proof.terms)}, and the data has {listed(dataset.spec.names)}.")
    if proof.numbers != ("decimal" if dataset.decimal else "binary"):
        raise Rejected(f"The proof reads numbers as {proof.numbers}, which is not how this kind of file holds them.")
    labels, values = _digests(dataset)
    changed = "A label" if labels != proof.labels_sha256 else "A value" if values != proof.values_sha256 else None
    change = f"{changed} differs from the data that the proof was made for." if changed else ""
    try:
        _verify(proof, dataset, proof.terms)
        if proof.fewest_errors:
            _verify_errors(proof.fewest_errors, dataset, proof.terms)
        for label, own in proof.against_the_rest.items():
            _verify(own, dataset.against_the_rest(classes.index(label)), proof.terms)
    except Rejected as rejection:
        raise Rejected(f"{rejection} {change}".strip()) from rejection
    if changed:
        raise Rejected(f"{change} Run `separatrix check` again to prove this version.")


def _verify(saved: _Certificate, dataset: Dataset, terms: Sequence[str]) -> None:
    question = _Question.of(dataset, terms)
    try:
        balance, witness = (question.balance(each) if each else None for each in (saved.balance, saved.witness))
        claim = Verdict(saved.verdict), saved.separated_rows, question.direction(saved.direction)
        verify_certificate(Problem(question.rows, dataset.decimal), Certificate(*claim, balance, witness))
    except Rejected as rejection:
        rows = [row for row in rejection.rows[:1] // (len(dataset.classes) - 1) if row < len(dataset.y)]
        raise Rejected(f"{rejection}{''.join(f' See row {dataset.row_numbers[row]}.' for row in rows)}") from rejection


def _verify_errors(saved: _FewestErrors, dataset: Dataset, terms: Sequence[str]) -> None:
    if len(dataset.classes) > 2 or not dataset.has_intercept:
        raise Rejected("The fewest errors are for two classes and an intercept.")
    question = _Question.of(dataset, terms)
    proof = ErrorProof(
        question.direction(saved.direction),
        tuple(map(question.indices, saved.pairs)),
        tuple(map(question.balance, saved.witnesses)),
        tuple(question.indices([case])[0] if isinstance(case, int) else case for case in saved.cases),
    )
    with serial_blas():
        shown = FewestErrors(Problem(question.rows, dataset.decimal), proof)
    if (float(shown.lower), float(shown.upper)) != (saved.lower, saved.upper):
        raise Rejected(f"The proof shows from {shown.lower:g} to {shown.upper:g} errors, which is not what it claims.")
