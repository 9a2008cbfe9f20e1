import numpy as np
import pandas as pd
import pytest
from frames import dataset_from_frame

from separatrix.matrix.folds import Folds, GroupKind, Sampling
from separatrix.matrix.inputs import as_rows
from separatrix.models.evaluation import cross_validate
from separatrix.models.fitting import LogisticSettings, fit_model
from separatrix.models.folds import split_dataset
from separatrix.tables.options import ReadOptions


def make_held_out_weights(y, weights, sampling, seed=0):
    return Folds.make_random(as_rows(np.zeros((len(y), 1)), y, weights), sampling, 5, seed).held_out


def grades():
    random = np.random.default_rng(0)
    grade = random.integers(5, size=2000)
    return pd.DataFrame({"grade": np.array(list("ABCDE"))[grade], "y": grade - 3.5 + random.logistic(size=2000) > 0})


@pytest.mark.parametrize("counted", [False, True])
def test_a_table_of_categories_has_no_level_held_out_whole(counted):
    table = grades().value_counts().reset_index() if counted else grades()
    dataset = dataset_from_frame(table, ReadOptions(weight="count" if counted else None))
    found = cross_validate(dataset, fit_model(dataset, LogisticSettings()).model, 10)
    assert found.copies == 0 and found.metrics.auc == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("weights", "are_counts"), [(np.ones(103), True), (np.arange(103.0) % 7, True), (np.linspace(0.1, 9, 103), False)]
)
def test_folds_share_out_all_the_weight_and_each_class(weights, are_counts):
    y = np.arange(103) < 23
    folds = make_held_out_weights(y, weights, Sampling(None, are_counts))
    np.testing.assert_allclose(folds.sum(axis=0), weights)
    rows = folds if are_counts else folds > 0
    assert np.ptp(rows[:, y].sum(axis=1)) <= 1 and np.ptp(rows[:, ~y].sum(axis=1)) <= 1
    assert not np.array_equal(folds[0], make_held_out_weights(y, weights, Sampling(None, are_counts), seed=1)[0])


def test_a_group_stays_in_one_fold():
    random = np.random.default_rng(0)
    groups = random.integers(60, size=400)
    folds = make_held_out_weights(groups < 10, np.ones(400), Sampling(groups))
    assert len(set(zip(groups, folds.argmax(axis=0), strict=True))) == 60
    assert [len(set(groups[(fold > 0) & (groups < 10)])) for fold in folds] == [2] * 5


def test_only_rows_that_could_hardly_repeat_by_chance_are_copies():
    random = np.random.default_rng(0)
    which, measured = random.integers(300, size=600), random.normal(size=(300, 4))

    def are_copies(X, y):
        return Sampling().with_copies_grouped(as_rows(X, y)).group_kind == GroupKind.COPIES

    assert are_copies(measured[which], which < 100)
    assert not are_copies(measured[which % 25], random.random(600) < 0.3)  # patients, with facts about their hospital
    assert not are_copies(np.sign(measured[which]), measured[which, 0] > 0)
    assert not are_copies(measured[which, :1].round(1), measured[which, 0].round(1) > 0)
    assert not are_copies(measured, np.arange(300) < 100)


def test_gaps_are_filled_with_the_median_of_the_training_rows_alone():
    values = np.where(np.arange(40) % 5, np.arange(40.0) ** 2, np.nan)
    frame = pd.DataFrame({"x": values, "other": np.sqrt(np.arange(40)), "y": np.arange(40) % 4 < 2})
    dataset = dataset_from_frame(frame, ReadOptions(missing="fill"))
    folds = Folds.make_random(dataset.rows, dataset.sampling, 2, seed=0)
    for (_, held_out), is_held_out in zip(split_dataset(dataset, folds), folds.held_out > 0, strict=True):
        assert set(held_out.X[np.isnan(values[is_held_out]), 0]) == {np.nanmedian(values[~is_held_out])}
