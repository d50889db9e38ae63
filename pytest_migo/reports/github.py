"""The step summary and error annotations of GitHub Actions."""

import os

from pytest_migo.reports.formatting import sanitize_line
from pytest_migo.reports.markdown import render_markdown_summary
from pytest_migo.reports.messages import format_gate_scope, list_failed_gates
from pytest_migo.results.schema import Results

# GitHub shows at most ten error annotations per step.
_MAX_ANNOTATIONS = 10


def add_step_summary(results: Results) -> list[str]:
    """Append the Markdown summary to `GITHUB_STEP_SUMMARY`, if set. Return any error notice."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as summary_file:
                summary_file.write(render_markdown_summary(results))
        except OSError as error:
            return [f"Cannot write the step summary to GITHUB_STEP_SUMMARY: {error.strerror}."]
    return []


def render_annotations(results: Results) -> list[str]:
    """Workflow commands. The caller must print each on a separate line."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return []
    failures = [
        (f"{format_gate_scope(gate)} failed", gate.reason) for gate in list_failed_gates(results)
    ]
    failures += [("Run error", problem) for problem in results.problems]
    return [
        f"::error title={_escape_property(title)}::{_escape_data(message)}"
        for title, message in failures[:_MAX_ANNOTATIONS]
    ]


def _escape_data(text: str) -> str:
    return sanitize_line(text).replace("%", "%25")


def _escape_property(text: str) -> str:
    return _escape_data(text).replace(":", "%3A").replace(",", "%2C")
