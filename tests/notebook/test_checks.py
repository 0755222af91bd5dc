import numpy as np
import pytest
import sympy
import torch
from hypothesis import given
from hypothesis import strategies as st

import paragaussian as pg
from paragaussian.notebook.evidence import evidence_table

x = sympy.Symbol("x")


def test_shows_theory_estimate_error_and_resolution(capsys):
    pg.check("a mean", [0, 2], [0.001, 2.004], 0.002, resolution=0.02, at=["left", "right"])
    assert capsys.readouterr().out.splitlines() == [
        "✓ a mean",
        "            theory   estimate     s.e.",
        "    left         0     0.0010   0.0020",
        "    right        2     2.0040   0.0020",
        "    resolution 0.02",
    ]


@given(st.floats(1e-60, 1e60), st.sampled_from([-1, 1]), st.floats(1e-4, 0.014))
def test_the_line_is_at_five_standard_errors(theory, sign, relative_se):
    se = relative_se * theory
    pg.check("near", theory, theory + sign * 4.9 * se, se)
    with pytest.raises(pg.CheckFailed, match="disagree"):
        pg.check("far", theory, theory + sign * 5.1 * se, se)


@given(st.floats(1e-4, 1), st.floats(-2, 2), st.sampled_from([0.9, 1.1]))
def test_a_claim_ten_percent_off_never_passes_on_typical_evidence(se, noise, factor):
    with pytest.raises(pg.CheckFailed):
        pg.check("planted", 1.0, factor + noise * se * 0.99, se)


@pytest.mark.parametrize(
    ("arguments", "options", "fault"),
    [
        ((1, 1, 0.03), {}, "too wide"),
        ((1, 1, np.inf), {"resolution": 5}, "too wide"),
        ((1, 1), {"allowance": 0.2, "why": "a guess"}, "too wide"),
        ((0, 0, 0.01), {"resolution": 0.05}, "too wide"),
        ((0, 0, 0.01), {}, "zero must state"),
        ((0, 0), {}, "zero must state"),
        ((1, np.nan, 0.01), {}, "disagree"),
        ((1, 1, np.nan), {}, "disagree"),
        ((np.inf, 1), {}, "disagree"),
        ((1, 1 + 1e-6), {}, "disagree"),
        ((1e-200, 2e-200), {}, "disagree"),
        (([1e12, 1], [1e12, 1.1]), {}, "disagree"),
        (([1e12, 1], [1e12, 1.1], 0.001), {}, "disagree"),
        ((np.ones(50), np.r_[np.ones(49), 2]), {}, "disagree"),
        (((x + 1) ** 2, x**2 + 1), {}, "differ"),
    ],
)
def test_fails(arguments, options, fault):
    with pytest.raises(pg.CheckFailed, match=fault):
        pg.check("claim", *arguments, **options)


def test_accepts_samples_tensors_identities_and_reasoned_allowances(capsys):
    draws = torch.randn(100_000, generator=torch.Generator().manual_seed(0), requires_grad=True)
    pg.check("second moment", 1, samples=draws**2)
    pg.check("square", (x + 1) ** 2, x**2 + 2 * x + 1)
    pg.check("rounded zero", np.eye(2), np.eye(2) + 1e-15)
    pg.check("expansion", 1, 1.02, allowance=0.03, why="the next order")
    shown = capsys.readouterr().out
    assert shown.count("✓") == 4
    assert "the next order" in shown


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((1, 1), {"allowance": 0.01}, "reason"),
        ((1,), {"samples": [1, 1, 1]}, "at least 64"),
        ((1,), {}, "either"),
        ((np.ones(3), np.ones((3, 1))), {}, "shapes"),
        (([], []), {}, "shapes"),
        ((1, 1, -0.1), {}, "negative"),
    ],
)
def test_misuse_is_an_error(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        pg.check("claim", *arguments, **options)


def test_an_inequality_needs_five_standard_errors():
    pg.check_less("clear", 1, 1.51, se=0.1)
    for larger, se in [(1.49, 0.1), (1, None), (np.nan, None)]:
        with pytest.raises(pg.CheckFailed):
            pg.check_less("unclear", 1, larger, se)


def test_of_equally_good_entries_the_largest_is_shown(capsys):
    pg.check("a ramp", np.arange(8), np.arange(8))
    assert capsys.readouterr().out.splitlines()[2].split() == ["7", "7"]


@given(st.lists(st.tuples(*[st.sampled_from([-np.inf, -1, 0, 1, np.inf, np.nan])] * 2), min_size=7))
def test_the_entry_shown_is_the_one_that_sorts_last(entries):
    values, badness = np.array(entries, dtype=float).T
    columns, errors = {"a": values, "b": values}, np.zeros(len(values))
    row = evidence_table(columns, errors, badness, range(len(values)), [])[1]
    assert int(row.split()[0]) == np.lexsort((np.abs(values), badness))[-1]


def test_samples_may_stray_five_standard_errors_and_no_further():
    draws = np.tile([99.0, 101.0], 32)
    se = 1 / np.sqrt(63)
    pg.check("just inside", 100 + 4.99 * se, samples=draws)
    with pytest.raises(AssertionError, match="disagree"):
        pg.check("just outside", 100 + 5.01 * se, samples=draws)
