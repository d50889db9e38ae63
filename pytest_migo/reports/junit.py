"""JUnit XML for merged shards, and for failures that no test item reports."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from pytest_migo.reports.formatting import (
    sanitize_line,
)

# The suite that `migo merge` writes, or a plan's item in the file that pytest writes.
_MIGO_ELEMENT_PATTERN = re.compile(
    rb'<testsuite name="migo"|<testcase classname="migo"'
    rb'| name="(?:case|shard|gate(?:_regression)?(?:_overall)?)\['
)


class JunitCase(NamedTuple):
    classname: str
    name: str
    failure: str | None = None
    skip: str | None = None


def create_run_failure(problems: Sequence[str]) -> JunitCase:
    """The test case of a run that failed although none of its items did."""
    return JunitCase("migo", "run", failure=sanitize_line(" ".join(("The run failed.", *problems))))


def render_junit(cases: Iterable[JunitCase], existing_xml: bytes | None = None) -> bytes:
    """A document of `cases`, appended to the first suite of `existing_xml` if that is given."""
    root = ElementTree.fromstring(existing_xml or b"<testsuites/>")
    suite = next(root.iter("testsuite"), None)
    if suite is None:
        counts = dict.fromkeys(("tests", "failures", "errors", "skipped", "time"), "0")
        suite = ElementTree.SubElement(root, "testsuite", {"name": "migo", **counts})
    for case in cases:
        element = ElementTree.SubElement(
            suite,
            "testcase",
            classname=sanitize_line(case.classname),
            name=sanitize_line(case.name),
            time="0",
        )
        counters = ["tests"]
        for tag, counter, message in (
            ("failure", "failures", case.failure),
            ("skipped", "skipped", case.skip),
        ):
            if message is not None:
                ElementTree.SubElement(element, tag, message=message).text = message
                counters.append(counter)
        for counter in counters:
            suite.set(counter, str(int(suite.get(counter, 0)) + 1))
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml


def is_migo_junit(path: Path) -> bool:
    """Whether `path` reports on a plan. Other test suites may share the report directory."""
    return path.is_file() and bool(_MIGO_ELEMENT_PATTERN.search(path.read_bytes()))
