"""What `tubula calibrate` starts. The program has checked the options, and its help explains them."""

import argparse
import json
import sys
import warnings

from ._calibration import calibrate, write_chessboard
from ._errors import UsageError, exit_status_of


def _calibrate() -> None:
    parser = argparse.ArgumentParser("tubula calibrate")
    parser.add_argument("videos", nargs="*")
    for option in ("--output", "--board"):
        parser.add_argument(option)
    parser.add_argument("--crop", type=lambda text: [int(number) for number in text.split(",")])
    for flag in ("--force", "--quiet", "--json"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()

    def note(line: str) -> None:
        if not options.quiet:
            print(line, file=sys.stderr)

    warnings.showwarning = lambda message, *_: note(f"warning: {message}")
    if options.board and not (options.videos or options.output):
        write_chessboard(options.board, force=options.force)
        note(f"wrote {options.board}; print it, stick it on something flat, and film it from several sides")
        report = {"output": options.board}
    elif len(options.videos) == 1 and options.output and not options.board:
        found = calibrate(options.videos[0], options.output, crop=options.crop, force=options.force)
        note(f"wrote {options.output}: {found.views} views, reprojection error {found.error_px:.2f} px")
        report = {"output": options.output} | found._asdict()
    else:
        raise UsageError("give one VIDEO and -o FILE, or --board FILE alone")
    if options.json:
        print(json.dumps(report))


if __name__ == "__main__":
    sys.exit(exit_status_of(_calibrate))
