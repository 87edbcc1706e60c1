"""What `diagnose` shows, for one file or for many."""

from collections import Counter
from collections.abc import Sequence

from regcli.errors import counted
from regcli.render import document as doc
from regcli.render.document import Column, column, labels, section, table
from regcli.render.layouts import common, fit
from regcli.render.spelling import number, p_value
from regcli.report.diagnose import Check, DiagnoseReport, FileOutcome

TEST_NAMES = {"reset": "RESET"}
FINDINGS = "warn", "fail"
PAGE = "report.html"


def diagnose_document(report: DiagnoseReport) -> doc.Document:
    return [
        doc.Heading(f"Diagnosis: {report.file}", level=1),
        doc.Verdict(report.status, "", report.verdict),
        *section("Checks", *map(_verdict, report.checks)),
        *common.gates_section(report, but=[check.id for check in report.checks]),
        *section(fit.model_name(report.model), *fit.model_blocks(report)),
        *common.notes_section(report),
        doc.Plots(),
        *section("Residual tests", _tests(report)),
        *section("Variance inflation", _vif(report)),
        *section("Most influential rows", _influence(report)),
        *fit.results(report),
    ]


def index_document(outcomes: Sequence[FileOutcome], links: bool = False) -> doc.Document:
    reports = [outcome.report for outcome in outcomes]
    words = [doc.STATUS_WORDS[report.status] if report else "ERROR" for report in reports]
    pages = [f"{outcome.folder}/{PAGE}" if links and outcome.report else None for outcome in outcomes]
    index = table(
        Column("File", [outcome.file for outcome in outcomes], "label", links=pages),
        Column("Verdict", words, "status"),
        Column("Gates", [_gates_word(report) for report in reports], "status"),
        Column("Rows", [number(report.rows.used) if report else "" for report in reports]),
        Column(
            "Findings",
            [", ".join(_name(check) for check in _findings(report)) for report in reports],
            "prose",
        ),
    )
    tally = ", ".join(f"{count:,} {word.lower()}" for word, count in Counter(words).items())
    blocks: doc.Document = [
        doc.Heading(f"Diagnosis of {counted(len(outcomes), 'file')}", level=1),
        doc.Paragraph(tally, True),
    ]
    return doc.filled(*blocks, index, *(block for outcome in outcomes for block in _file_section(outcome)))


def _name(check: Check) -> str:
    return check.id.replace("_", " ")


def _verdict(check: Check) -> doc.Verdict:
    return doc.Verdict(check.status, _name(check).capitalize(), check.message, check.fix)


def _findings(report: DiagnoseReport | None) -> list[Check]:
    return [check for check in report.checks if check.status in FINDINGS] if report else []


def _gates_word(report: DiagnoseReport | None) -> str:
    return doc.STATUS_WORDS["pass" if report.passed else "fail"] if report and report.gates else ""


def _file_section(outcome: FileOutcome) -> doc.Document:
    if outcome.report is None:
        return section(outcome.file, doc.Verdict("fail", "Not diagnosed", outcome.error or ""))
    checks = {check.id for check in outcome.report.checks}
    failed = [gate for gate in outcome.report.gates if not gate.passed and gate.name not in checks]
    gates = (doc.Verdict("fail", gate.name, gate.message) for gate in failed)
    return section(outcome.file, *map(_verdict, _findings(outcome.report)), *gates)


def _tests(report: DiagnoseReport) -> doc.Table:
    rows = report.tests
    return table(
        Column("Test", [TEST_NAMES.get(row.id, row.id.replace("_", "-").title()) for row in rows], "label"),
        column("Statistic", rows, "statistic"),
        column("p", rows, "p_value", p_value),
        column("Rows", rows, "n"),
        Column("", ["a sample" * row.sampled for row in rows], "label"),
    )


def _vif(report: DiagnoseReport) -> doc.Table:
    rows = report.vif
    columns = [column("VIF", rows, "vif")]
    if any(row.df > 1 for row in rows):
        columns = [column("GVIF", rows, "gvif"), column("df", rows, "df"), column("GVIF^(1/df)", rows, "vif")]
    condition = number(report.condition_number)
    return table(
        labels("Term", rows, "term"), *columns, footnote=condition and f"Condition number: {condition}."
    )


def _influence(report: DiagnoseReport) -> doc.Table:
    rows = report.influence
    return table(
        labels("Row", rows, "row"),
        column("Cook's D", rows, "cooks_d"),
        column("Leverage", rows, "leverage"),
        column("Studentised", rows, "studentized"),
        column("DFBETAS", rows, "dfbetas"),
        labels("Moves most", rows, "moves", "prose"),
    )
