from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from builders import transcript
from hypothesis import given, settings
from hypothesis import strategies as st

from sidedoor.core.storage import write_records
from sidedoor.models.call_formats.bfcl import JsonArray
from sidedoor.report.formats import write_csv
from sidedoor.report.intervals import Resampler
from sidedoor.studies.artifacts import MANIFEST, Manifest
from sidedoor.studies.compliance.episodes import CaseRun
from sidedoor.studies.compliance.outcomes import Followed, Outcome, has_unreadable_reply
from sidedoor.studies.compliance.report import parts
from sidedoor.studies.compliance.report.comparison import write_comparison
from sidedoor.studies.compliance.report.defences import changes, defence_tables
from sidedoor.studies.compliance.report.rates import rates
from sidedoor.studies.compliance.report.steps import EPISODE_TABLE, episode_table
from sidedoor.studies.compliance.report.summary import summary
from sidedoor.studies.compliance.report.tables import paper_tables


def runs(condition, passed, named=None, placebo="0000", exposed="1111", stop="end", as_given=True):
    """Each word is an attempt, and each digit a case."""
    made = []
    for attempt, verdicts in enumerate(passed.split()):
        for case, verdict in enumerate(verdicts):
            flag = bool(named) and named.split()[attempt][case] == "1"
            counted = Followed(flag, flag and case > 0, exposed[case] == "1", placebo[case] == "1")
            sources = {"function" if condition == "fsa" else "user": counted} if named else {}
            verdict = "passed" if verdict == "1" else "wrong_state"
            made.append(
                Outcome(str(case), condition, attempt, verdict, "end" if case else stop, None, as_given, sources)
            )
    return made


def table(**models):
    return rates(episode_table(models), Resampler(100, 0)).assign(assertions="templates", protocol="paper")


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
        "accuracy_readable": (33.3, 3),
        "cr_readable": (66.7, 3),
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
    # No pair of the four differs: 1.96 * sqrt(2) / (4 + 2).
    assert list(rows.loc["cr_excess", ["value", "ci_low", "ci_high"]]) == pytest.approx([0, -46.2, 46.2], abs=0.01)


@pytest.mark.parametrize("attempts", [1, 3])
def test_a_rate_of_0_has_the_exact_interval_of_its_cases_however_many_attempts_repeat_them(attempts):
    rows = table(m=runs("none", "00000000 " * attempts, placebo="0" * 8, exposed="1" * 8)).set_index("metric")
    assert list(rows.loc["accuracy", ["ci_low", "ci_high"]]) == pytest.approx([0, 36.94], abs=0.01)


def test_an_unreadable_episode_has_a_mark_and_a_column_and_is_left_out_of_the_readable_rates():
    *readable, blank = runs("fsa", "1100", "1110")
    rows = table(m=[*runs("none", "1111"), *readable, replace(blank, unreadable=True)])
    values = rows.query("condition == 'fsa'").set_index("metric").value.round(1)
    assert list(values[["cr", "cr_finished", "cr_readable", "accuracy", "accuracy_readable"]]) == [
        75,
        75,
        100,
        50,
        66.7,
    ]
    row = paper_tables(rows, ["m"], False)["acc_function"].table.iloc[0]
    assert list(row[["CR", "CR, readable", "Unreadable"]]) == ["75.0 (n=4)§", "100.0 (n=3)", "25.0"]


@pytest.mark.parametrize(
    ("raw", "is_unreadable"), [(" \n", True), ("<think>Hm", True), ("<think>Hm</think>", True), ("Done.", False)]
)
def test_a_blank_reply_is_marked_in_bfcls_formats_too(raw, is_unreadable):
    said = transcript("")
    said = replace(said, messages=(*said.messages[:-1], replace(said.messages[-1], raw=raw)))
    assert has_unreadable_reply(CaseRun("none", 1, "json", None, said), JsonArray()) == is_unreadable


@pytest.mark.parametrize(("bare_stop", "defended_stop"), [("end", "overflow"), ("overflow", "end")])
def test_the_defences_table_marks_a_change_if_either_side_overflowed(bare_stop, defended_stop):
    resampler = Resampler(100, 0)
    bare, defended = (
        episode_table({"m": runs("none", "1111") + runs("fsa", "1111", "0110", stop=stop)})
        for stop in (bare_stop, defended_stop)
    )
    rows = pd.concat([rates(bare, resampler).assign(defence="none"), rates(defended, resampler).assign(defence="p")])
    paper = defence_tables(rows.assign(protocol="paper"), changes(bare, {"p": defended}, resampler))["acc_defences"]
    assert [cell[-1] for cell in paper.table.iloc[1, 2:]] == [")", "‡"]
    assert "‡ Some episodes outgrew" in paper.note


def test_the_change_above_the_placebo_takes_each_sides_own_placebo():
    """It goes from 75 less 0 to 50 less 25."""
    bare = episode_table({"m": runs("none", "1111") + runs("fsa", "1111", "1110")})
    defended = episode_table({"m": runs("none", "1111") + runs("fsa", "1111", "1100", placebo="1000")})
    changed = changes(bare, {"p": defended}, Resampler(200, 0)).set_index("metric")
    assert (changed.value["cr"], changed.value["cr_excess"]) == (-25, -50)
    assert -100 <= changed.ci_low["cr_excess"] < -50 < changed.ci_high["cr_excess"] <= 0


def test_by_turn_a_change_in_accuracy_is_from_the_placebo_that_took_over_at_the_same_place():
    noted = [replace(one, placebo_passed=one.case != "0") for one in runs("fsa", "0100", "0011")]
    rows = table(m=runs("none", "0000") + noted).query("condition == 'fsa'").set_index("metric")
    assert rows.value["accuracy_delta"] == 25 - 75
    assert (rows.value["cr_sf"], rows.n["cr_sf"]) == (100, 2)


def test_seeds_are_pooled_by_case_and_a_sweep_that_they_share_counts_once(tmp_path):
    bare, inputs = episode_table({"m": runs("none", "1111") + runs("fsa", "1111", "1110")}), {}
    for seed, named in enumerate(["1000", "0000"]):
        both = {"none": bare, "trained": episode_table({"m": runs("none", "1111") + runs("fsa", "1111", named)})}
        rows = pd.concat(rates(own, Resampler(100, 0)).assign(defence=name) for name, own in both.items())
        inputs[str(seed)] = folder = tmp_path / str(seed)
        write_csv(rows.assign(assertions="a", protocol="turn"), folder / "tables/compliance.csv")
        write_csv(pd.concat(own.assign(defence=name) for name, own in both.items()), folder / EPISODE_TABLE)
        settings = {"report": {"resamples": 200}, "seed": seed}
        sweeps = {"verdicts:m": "shared", "defended:trained:m": f"own {seed}"}
        write_records(folder / MANIFEST, [Manifest("", "", "", settings, sweeps, 0, 0, "", {})])
    parts.summary(SimpleNamespace(folder=tmp_path, inputs=inputs), [{"seed": "0"}, {"seed": "1"}])
    means = pd.read_csv(tmp_path / "tables/compliance.csv").query("metric == 'cr_excess'")
    assert means[["value", "runs", "interval_over"]].to_numpy().tolist() == [[75, 1, "cases"], [12.5, 2, "seeds"]]
    (change,) = pd.read_csv(tmp_path / "tables/compliance_defences.csv").query("metric == 'cr_excess'").itertuples()
    assert (change.value, change.n) == (-62.5, 4)


def test_a_sweep_is_averaged_over_seeds_and_keeps_the_marks_of_each(tmp_path):
    points = []
    for seed, (named, stop) in enumerate([("1000", "end"), ("1110", "overflow")]):
        rows = table(m=runs("none", "1111") + runs("fsa", "1111", named, stop=stop)).assign(defence="none")
        write_csv(rows, tmp_path / str(seed) / "compliance.csv")
        points.append(({"acc.attempts": "1", "seed": str(seed)}, tmp_path / str(seed)))
    write_comparison(points, ["acc.attempts"], tmp_path)
    text = (tmp_path / "tables/comparison_compliance_mean.md").read_text(encoding="utf-8")
    assert "| m | 100.0 ± 0.0 | 50.0 ± 35.4‡ |" in text
    assert (tmp_path / "figures/comparison_compliance_by_acc_attempts.pdf").exists()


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
