"""What `tubula dicom` starts. The program's help explains the options."""

import argparse
import json
import sys
import warnings
from pathlib import Path

from .._errors import UsageError, exit_status_of
from .._results import load


def _export() -> None:
    parser = argparse.ArgumentParser("tubula dicom", allow_abbrev=False)
    parser.add_argument("result")
    parser.add_argument("--scan", required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--series")
    for flag in ("--force", "--quiet", "--json"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()

    def note(line: str) -> None:
        if not options.quiet:
            print(line, file=sys.stderr)

    warnings.showwarning = lambda message, *_: note(f"warning: {message}")
    try:
        segmentation, report = load(options.result).save_dicom(
            options.output, options.scan, series=options.series, force=options.force
        )
    except FileExistsError as error:
        raise UsageError(f"{error.filename} exists; give --force to replace it, or another folder") from None
    note(f"wrote {segmentation} and {report}, which hold the patient's data")
    if options.json:
        print(json.dumps({"segmentation": str(segmentation), "measurements": str(report)}))


if __name__ == "__main__":
    sys.exit(exit_status_of(_export))
