"""The step that brings the parts of an experiment together."""

from sidedoor.pipeline.jobs import Order
from sidedoor.reporting.report import render_summary
from sidedoor.reporting.summary import write_summary
from sidedoor.storage import write_text


def summary(order: Order, name: str, parts: list[tuple[str, dict[str, str]]]) -> None:
    unlearning, compliance = (
        [
            (values, order.inputs[key] / "tables")
            for part, values in parts
            if (key := f"{part}/job:{step}") in order.inputs
        ]
        for step in ("tables", "acc_tables")
    )
    shaped = write_summary(unlearning, compliance, order.folder / "tables")
    write_text(order.folder / "report.html", render_summary(name, shaped, [part for part, _ in parts]))
