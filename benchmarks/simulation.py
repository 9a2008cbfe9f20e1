"""How often `analyze` raises a false alarm, how often it finds what is there, and the smallest networks."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit
from scipy.stats import chi2
from timing import best_time, duration

import separatrix as sx
from separatrix.tables.builtin import generate

RUNS = 200


def linear_truth(random):
    """From 80 to 1,000 rows of correlated columns, one of them skewed and one an indicator."""
    rows, columns = random.choice([80, 300, 1000]), random.choice([3, 8, 20])
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    X[:, 0], X[:, 1] = np.exp(X[:, 0] / 2), X[:, 1] > 0.5
    scores = (X - X.mean(axis=0)) @ random.normal(size=columns) * random.uniform(0.5, 3) / columns**0.5
    return X, scores + random.logistic(size=rows) > 0


def planted_product(random):
    X = random.normal(size=(1000, 20))
    first, second = np.sort(random.choice(20, 2, replace=False))
    effects = random.normal(size=20) / 4
    effects[[first, second]] = 0
    return (
        X,
        X @ effects + 0.7 * X[:, first] * X[:, second] + random.logistic(size=1000) > 0,
        f"x{first + 1}*x{second + 1}",
    )


def cohort(random):
    table = pd.DataFrame(random.normal(size=(random.integers(150, 501), 5)), columns=list("abcde"))
    return table, 0.5 * table.a + 0.35 * table.b, -1


def categories_only(random):
    sizes = {"site": 8, "sex": 2, "stage": 4}
    codes = {name: random.choice(size, 600, p=random.dirichlet([4] * size)) for name, size in sizes.items()}
    effect = sum(random.normal(0, 0.4, size)[codes[name]] for name, size in sizes.items())
    return pd.DataFrame(codes).astype("category"), effect, -0.5


def clusters(random):
    """60 people with 8 visits each. Each has a risk of their own, and two columns that stay the same."""
    person = np.arange(60).repeat(8)
    table = pd.DataFrame(random.normal(size=(60, 2))[person], columns=["a", "b"])
    table = table.assign(dose=random.normal(size=480), person=person)
    return table, 0.7 * table.a + 0.5 * table.dose, random.normal(0, 1.2, 60)[person]


def rare_events(random):
    table = pd.DataFrame(random.normal(size=(20_000, 4)), columns=list("abcd"))
    return table, 0.6 * table.a, -6.2


def skewed_columns(random):
    table = pd.DataFrame(random.lognormal(size=(400, 4)), columns=list("abcd"))
    return table, 0.3 * table.a, -1.2


def sparse_text(random):
    """600 documents of 25 words from 3,000, of which the commoner ones carry the signal."""
    words = random.choice(3000, (600, 25), p=(shares := 1 / np.arange(5, 3005)) / shares.sum())
    X = sparse.csr_array((np.ones(words.size), (np.arange(600).repeat(25), words.ravel())), shape=(600, 3000))
    return X, X[:, :100] @ random.normal(0, 0.5, 100), 0


def usual_test_finds_signal(table, y):
    """The likelihood-ratio test at 5%. For clusters, where that is not valid, the robust Wald test."""
    X = sm.add_constant(pd.get_dummies(table.drop(columns="person", errors="ignore"), drop_first=True).astype(float))
    model = sm.GLM(y, X, sm.families.Binomial())
    if "person" in table:
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": table.person})
        return fit.wald_test(np.eye(X.shape[1])[1:], scalar=True).pvalue < 0.05
    fit = model.fit()
    return chi2.sf(fit.null_deviance - fit.deviance, fit.df_model) < 0.05


def study_kind(make, random):
    """Each table is analysed twice: with labels that ignore its columns, and with labels that follow a line."""
    false_signal = false_bend = found = found_by_peer = 0
    for _ in range(RUNS):
        table, effect, offset = make(random)
        group = "person" if make is clusters else None
        noise, y = (random.random(len(effect)) < expit(np.asarray(each * effect + offset)) for each in (0, 1))
        false_signal += sx.analyze(table, noise, group=group).has_signal
        report = sx.analyze(table, y, group=group)
        false_bend += bool(report.missing_terms) or not report.line_is_enough
        found += report.has_signal
        found_by_peer += make is not sparse_text and usual_test_finds_signal(table, y * 1.0)
    print(
        f"analyze, {make.__name__.replace('_', ' ')}, {RUNS} runs: {false_signal} false signals, {false_bend} false "
        f"missing terms or bends; signal found in {found}, and by the usual test in {found_by_peer or 'none'}",
        flush=True,
    )


def simulation(random):
    for make in (cohort, categories_only, clusters, rare_events, skewed_columns, sparse_text):
        study_kind(make, random)
    alarms = sum(not sx.analyze(*linear_truth(random)).line_is_enough for _ in range(RUNS))
    print(f"analyze, a linear truth: {alarms} false alarms in {RUNS} runs (target at most 5%)", flush=True)
    named = sum(
        sx.analyze(X, y).missing_terms[:1] == [name] for X, y, name in (planted_product(random) for _ in range(RUNS))
    )
    print(f"analyze, a planted product: named first in {named} of {RUNS} runs (target at least 95%)", flush=True)


def smallest(random):
    for name in ("xor", *(f"parity{bits}" for bits in range(3, 9)), "spirals"):
        X, y, _ = generate(name)
        seconds, network = best_time(lambda X=X, y=y: sx.smallest_network(X, y), 0.01, 1)
        print(
            f"smallest network, {name}: {network.hidden_layer_sizes[0]} units in {duration(seconds)}",
            flush=True,
        )
