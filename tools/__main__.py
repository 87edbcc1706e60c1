"""Regenerates the command reference, the JSON Schema, the pasted output and the pictures."""

import shutil
import tempfile
from pathlib import Path

import regcli
from tools.examples import DOCS, PAGES, SAMPLES, run_page
from tools.reference import reference
from tools.schema import schema_text

# name in docs/images: the command, its options and the plot to keep
IMAGES = {
    "fit.png": (regcli.fit, {"features": "temp", "degree": 3}, "fit.png"),
    "diagnose.png": (regcli.diagnose, {"features": "yr,temp,hum,windspeed"}, "overview.png"),
}


def main() -> None:
    (DOCS / "reference.md").write_text(reference(), "utf-8")
    (DOCS / "report.schema.json").write_text(schema_text(), "utf-8")
    for page in PAGES:
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(run_page(page.read_text("utf-8"), Path(folder)), "utf-8")
    for name, (command, options, plot) in IMAGES.items():
        with tempfile.TemporaryDirectory() as folder:
            command(SAMPLES / "day.csv", target="cnt", plots=folder, **options)
            shutil.copy(Path(folder, plot), DOCS / "images" / name)


if __name__ == "__main__":
    main()
