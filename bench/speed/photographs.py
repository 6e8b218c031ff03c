"""A cohort of HRF's photographs from files to tables, beside a plain decode of the same files."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from common import DATA, parser_for, tubula
from scans import require


def decode(path: Path) -> None:
    with Image.open(path) as picture:
        picture.load()


def main() -> None:
    options = parser_for(__doc__).parse_args()
    paths = sorted(require(DATA).glob("fundus-hrf/images/*"))
    with ThreadPoolExecutor(options.threads) as pool, tempfile.TemporaryDirectory() as folder:
        list(pool.map(Path.read_bytes, paths))
        start = time.perf_counter()
        list(pool.map(decode, paths))
        decoded = time.perf_counter()
        tubula(options, "analyze", *paths, "-o", folder, "--no-report")
        seconds = time.perf_counter() - decoded
    rate, ratio = len(paths) / seconds, seconds / (decoded - start)
    print(f"{rate:.1f} photographs a second, in {ratio:.1f} times Pillow's decode")


if __name__ == "__main__":
    main()
