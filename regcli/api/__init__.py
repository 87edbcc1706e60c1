"""The six commands as functions. The command line calls these.

`data` is a path, "-" or a pandas DataFrame. The keywords are the long options, with underscores. A function
prints nothing, writes the files that its options name, and returns a report. A failed gate does not raise:
see the report's `passed`. The work is imported only when it is called, to keep `import regcli` light.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

if TYPE_CHECKING:
    import pandas as pd

    from regcli.model import Model
    from regcli.report.clean import CleanReport
    from regcli.report.compare import CompareReport
    from regcli.report.diagnose import DiagnoseReport, FileOutcome
    from regcli.report.explore import ExploreReport
    from regcli.report.fit import FitReport
    from regcli.report.predict import PredictReport

    Path: TypeAlias = str | os.PathLike[str]
    Data: TypeAlias = Path | pd.DataFrame


def clean(data: Data, **options: Any) -> CleanReport:
    """Write a tidy table to `output`, or return it as the report's `data`."""
    return _run("clean", data, options)


def explore(data: Data, **options: Any) -> ExploreReport:
    """Describe the columns and their relations, to a `target` if one is named."""
    return _run("explore", data, options)


def fit(data: Data, **options: Any) -> FitReport:
    """Estimate a model, such as fit("day.csv", target="cnt", degree=4)."""
    return _run("fit", data, options)


@overload
def diagnose(data: Path, **options: Any) -> DiagnoseReport: ...
@overload
def diagnose(data: list[Path] | tuple[Path, ...], **options: Any) -> Sequence[FileOutcome]: ...
@overload
def diagnose(data: pd.DataFrame, **options: Any) -> DiagnoseReport: ...
def diagnose(data: Any, **options: Any) -> Any:
    """Check a model's assumptions. A list of paths gives one outcome for each."""
    return _run("diagnose", data, options)


def compare(data: Data, **options: Any) -> CompareReport:
    """Rank candidates. `degree`, `model`, `solver`, `formula` and `model_file` take lists."""
    return _run("compare", data, options)


def predict(model: Path | FitReport | CompareReport | Model, data: Data, **options: Any) -> PredictReport:
    """Score new rows with a saved model or a report's, to `output` or as the report's `data`."""
    return _run("predict", data, options, model)


def _run(command: str, data: Any, given: dict[str, Any], model: Any = None) -> Any:
    from regcli.api.running import run
    from regcli.options.loading import load_options

    return run(command, data, load_options(command, given), model)
