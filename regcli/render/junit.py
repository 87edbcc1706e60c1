"""Checks and gates as JUnit XML, which CI services show as tests."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regcli.render.spelling import printable
from regcli.report.base import Report
from regcli.report.diagnose import DiagnoseReport, FileOutcome

TALLIES = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(result: Report | Sequence[FileOutcome]) -> str:
    """A suite for each file. A check fails only if its gate did; a bad file is an error."""
    root = Element("testsuites", name="regcli")
    if isinstance(result, Report):
        root.append(_suite(result.file, result))
    else:
        root.extend([_suite(outcome.file, outcome.report, outcome.error) for outcome in result])
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in TALLIES.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _suite(file: str, report: Report | None, error: str | None = None) -> Element:
    suite = Element("testsuite", name=printable(file))
    if report is None:
        _case(suite, "fit", "error", error or "")
        return suite
    checks = report.checks if isinstance(report, DiagnoseReport) else ()
    failed = {gate.name for gate in report.gates if not gate.passed}
    for check in checks:
        tag = "failure" if check.id in failed else "skipped" if check.status == "skipped" else "system-out"
        _case(suite, check.id, tag, f"{check.status}: {check.message}", check.fix)
    for gate in report.gates:
        if all(gate.name != check.id for check in checks):
            _case(suite, gate.name, "system-out" if gate.passed else "failure", gate.message)
    if not len(suite):
        _case(suite, report.command, "system-out", "No gate was set.")
    return suite


def _case(suite: Element, name: str, tag: str, message: str, fix: str | None = None) -> None:
    case = SubElement(suite, "testcase", name=printable(name), classname=suite.attrib["name"])
    outcome = SubElement(case, tag, {} if tag == "system-out" else {"message": printable(message)})
    outcome.text = "\n".join(map(printable, filter(None, [message, fix])))
