"""Runs the examples of a page of the manual, in order, among copies of the sample data.

| In the page | What happens |
|---|---|
| `sh` and `yaml` blocks | Each regcli command is run, and must exit 0 or as its `# exit N` comment says |
| `console` blocks | The same after `$ `, and the output below is replaced by the real one |
| `python` blocks | Run in one namespace |
| `toml` blocks | Written to the file that the first line's comment names |
| A regcli command on a CSV file in backticks | Run |
"""

import contextlib
import difflib
import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from regcli.cli import cli
from regcli.cli.session import GATE_FAILED

ROOT = Path(__file__).parent.parent
DOCS, SAMPLES = ROOT / "docs", ROOT / "sample_data"
PAGES = (ROOT / "README.md", *sorted(DOCS.glob("*.md")))
OMITTED = "..."

_EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```$|`(regcli \w+ [^`]*\.csv[^`]*)`", re.DOTALL | re.MULTILINE)
_SHELL_SIGNS = re.compile(r" [|<>]|\$|\*\.")


def run_page(text: str, folder: Path) -> str:
    """The page with its pasted output brought up to date."""
    with among_samples(folder):
        return _EXAMPLE.sub(partial(_run_example, {}), text)


def among_samples(folder: Path) -> contextlib.chdir:
    shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
    shutil.copytree(SAMPLES, folder / SAMPLES.name)
    return contextlib.chdir(folder)


def run_command(line: str, may_fail_gate: bool = False) -> str:
    """What a terminal would show. A shell is started only if the line needs one."""
    if _SHELL_SIGNS.search(line):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env={**os.environ, "PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"},
        )
        status, output = done.returncode, done.stdout
    else:
        result = CliRunner().invoke(cli, shlex.split(line, comments=True)[1:], catch_exceptions=False)
        status, output = result.exit_code, result.output
    expected = re.search(r"# exit (\d)", line)
    if status != (int(expected[1]) if expected else 0) and not (may_fail_gate and status == GATE_FAILED):
        raise RuntimeError(f"{line}\nexited {status}:\n{output}")
    return output


def _run_example(namespace: dict[str, Any], example: re.Match[str]) -> str:
    language, body, inline = example.groups()
    if inline:
        run_command(inline)
    elif language == "python":
        exec(body, namespace)
    elif language == "toml":
        Path(body.split()[1]).write_text(body, "utf-8")
    elif language in ("sh", "yaml"):
        for line in re.findall(r"^ *(regcli .*)", body.replace("\\\n", ""), re.MULTILINE):
            run_command(line)
    elif language == "console":
        command, pasted = re.split(r"(?<!\\)\n", body.removeprefix("$ "), maxsplit=1)
        output = run_command(command.replace("\\\n", ""))
        return f"```console\n$ {command}\n{_excerpt(output, pasted)}\n```"
    return example[0]


def _excerpt(output: str, pasted: str) -> str:
    """All of it, unless a pasted paragraph is `...`: then the paragraphs that start most like the others."""
    real, wanted = (text.rstrip().split("\n\n") for text in (output, pasted))
    if OMITTED not in wanted:
        return output.rstrip()
    by_title = {paragraph.partition("\n")[0]: paragraph for paragraph in reversed(real)}

    def nearest(paragraph: str) -> str:
        return by_title[difflib.get_close_matches(paragraph.partition("\n")[0], by_title, 1, 0)[0]]

    return "\n\n".join(OMITTED if paragraph == OMITTED else nearest(paragraph) for paragraph in wanted)
