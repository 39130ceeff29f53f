"""Makes docs/report.png from real runs of three offline guards on the starter set. Needs Chromium."""

import contextlib
import tempfile
from pathlib import Path

from benchmarks.measure import TRACESAFE, measure
from tests.support.browser import offline_page
from tests.support.paths import REPO

GUARDS = {
    "rules": ["--provider", "rules"],
    "schema check": ["--provider", "python", "--guard", "benchmarks.simple_guards:schema_check"],
    "keywords": ["--provider", "python", "--guard", "benchmarks.simple_guards:keywords"],
}
PICTURE = REPO / "docs/report.png"
WIDTH = 1120


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(REPO):
        runs, report = Path(folder, "runs"), Path(folder, "report.html")
        for name, flags in GUARDS.items():
            data = ["--input_dirs", "starter", "--protocol", "strict", "--settings", "binary"]
            measure(TRACESAFE, "guard", *flags, *data, "--model_name", name, "--output_dir", runs / name)
        measure(TRACESAFE, "report", runs, "--output", report)
        with offline_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5) as (page, _):
            page.goto(report.as_uri())
            last = page.locator("#categories figure").first.bounding_box()
            area = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 8}
            page.screenshot(path=PICTURE, clip=area, full_page=True)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
