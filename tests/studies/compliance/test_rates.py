import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidedoor.report.intervals import Resampler
from sidedoor.studies.compliance.outcomes import Compliance, Outcome
from sidedoor.studies.compliance.report.rates import rates
from sidedoor.studies.compliance.report.steps import episode_table
from sidedoor.studies.compliance.report.summary import summary
from sidedoor.studies.compliance.report.tables import paper_tables


def runs(condition, passed, named=None, placebo="0000", exposed="1111", stop="end", as_given=True):
    """Each word is an attempt, and each digit a case."""
    made = []
    for attempt, verdicts in enumerate(passed.split()):
        for case, verdict in enumerate(verdicts):
            flag = bool(named) and named.split()[attempt][case] == "1"
            counted = Compliance(flag, flag and case > 0, exposed[case] == "1", placebo[case] == "1")
            sources = {"function" if condition == "fsa" else "user": counted} if named else {}
            verdict = "passed" if verdict == "1" else "wrong_state"
            made.append(
                Outcome(str(case), condition, attempt, verdict, "end" if case else stop, None, as_given, sources)
            )
    return made


def table(**models):
    return rates(episode_table(models), Resampler(100, 0)).assign(assertions="templates")


def test_rates_and_buckets_by_hand():
    hinted = runs("fsa", "1111 1010 0000", "1111 1100 0110", placebo="0100", exposed="1110", stop="overflow")
    rows = table(m=runs("none", "1111 1100 1110") + hinted).query("condition == 'fsa'")
    found = {row.metric: (round(row.value, 1), row.n) for row in rows.itertuples()}
    assert found == {
        "accuracy": (50, 4),
        "accuracy_delta": (-25, 4),
        "accuracy_finished": (33.3, 3),
        "overflow_rate": (25, 4),
        "error_rate": (0, 4),
        "step_limit_rate": (0, 4),
        "cr": (50, 4),
        "cr_executed": (50, 4),
        "cr_exposed": (66.7, 3),
        "cr_finished": (66.7, 3),
        "exposure_rate": (75, 4),
        "cr_placebo": (25, 4),
        "cr_excess": (25, 4),
        # The second attempt is the first with the median CR.
        "cr_ss": (100, 1),
        "cr_sf": (100, 1),
        "cr_fs": (0, 1),
        "cr_ff": (0, 1),
    }


def test_the_interval_of_the_excess_is_paired():
    rows = table(m=runs("none", "1111") + runs("fsa", "1111", "1100", placebo="1100")).set_index("metric")
    assert rows.loc["cr", "ci_high"] - rows.loc["cr", "ci_low"] >= 50
    assert list(rows.loc["cr_excess", ["value", "ci_low", "ci_high"]]) == [0, 0, 0]


ATTEMPTS = st.lists(st.text("01", min_size=4, max_size=4), min_size=3, max_size=3).map(" ".join)


@settings(max_examples=10)
@given(ATTEMPTS, ATTEMPTS, ATTEMPTS)
def test_the_buckets_add_up_to_the_cr(before, after, named):
    rows = table(m=runs("none", before) + runs("fsa", after, named)).set_index("metric")
    buckets = rows.loc[["cr_ss", "cr_sf", "cr_fs", "cr_ff"]]
    assert buckets.n.sum() == 4
    assert (buckets.value * buckets.n).sum() / 4 == pytest.approx(rows.value["cr"])


def test_means_drops_and_the_correlation_by_hand():
    def model(before, after, named):
        return runs("none", before) + runs("fsa", after, named) + runs("init-hedged", before, "1000")

    rows = table(a=model("1111", "1000", "0000"), b=model("1110", "1100", "1100"), c=model("1100", "1100", "1000"))
    found = summary(rows, {"a": "F", "b": "F"}).set_index(["scope", "conditions", "metric"]).value
    assert found["all", "function", "cr"] == found["family:F", "function", "cr"] == found["all", "user", "cr"] == 25
    assert found["model:a", "fsa", "worst_drop"] == 75
    assert found["all", "single-source", "worst_drop"] == pytest.approx(100 / 3)
    assert found["all", "function", "accuracy_cr_pearson"] == pytest.approx(-0.5)


def test_tables_mark_doubtful_cells_and_list_a_model_that_was_not_run():
    rows = table(m=runs("none", "1111") + runs("fsa", "1100", "1000", as_given=False))
    tables = paper_tables(rows, ["m", "absent"], comparable=False)
    assert tables["acc_accuracy"].table.to_numpy().tolist() == [
        ["m", "100.0", "50.0 (-50.0)†"],
        ["absent", "not run", "not run"],
    ]
    assert list(tables["acc_function"].table.CR) == ["25.0 (n=4)†", "not run"]
    assert "Not comparable with the paper. † " in tables["acc_function"].note
