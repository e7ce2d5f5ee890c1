"""Bring pytest's JUnit file into line with the exit code, which is settled after it is written."""

import os
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import pytest

from discover.report.text import printable
from discover.runs.files import write_whole


def amend(config: pytest.Config, failures: Mapping[str, str], passes: bool) -> None:
    """Add a failing case for each name and message. If the run passes, no case may have failed."""
    chosen = os.path.expandvars(config.getoption("xmlpath", None) or "")
    path = config.invocation_params.dir / Path(chosen).expanduser()
    if not path.is_file():
        return
    root = ElementTree.parse(path).getroot()
    suite = next(root.iter("testsuite"))
    for name, message in failures.items():
        case = ElementTree.SubElement(suite, "testcase", classname="claims", name=printable(name))
        case.set("time", "0")
        ElementTree.SubElement(case, "failure", message=printable(message)).text = printable(
            message
        )
    for failure in list(suite.iter("failure")) if passes else ():
        failure.tag = "skipped"
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
        suite.set(total, str(len(list(suite.iter(tag)))))
    write_whole({path: ElementTree.tostring(root, "utf-8", xml_declaration=True)})
