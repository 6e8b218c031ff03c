"""Real scans and masks, warm and as a whole process; on the CPU beside the shortest scripts for a graph.

Our time is the whole process with its report. A peer's is warm, from the file, without its imports.
"""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import DATA, changed, parser_for, process_row, run_job, spans, timed
from peers import skeletons
from rows import Log, Peer, Row, Work
from scans import LUNG_VESSELS, require

CHESTS = [
    DATA / "chest-ricord",
    *(DATA / f"ct-tcia/chest-lidc-{number}.nii.gz" for number in ("0004", "0009")),
]
ANGIOGRAM = DATA / "ct-tcia/cta-abdomen-kits-00000.nii.gz"
#: The job, the scan's name, its file, and the preset.
SCANS = [
    ("Chest vessels", "RICORD, from DICOM", CHESTS[0], "auto"),
    ("Chest vessels", "LIDC 4", CHESTS[1], "auto"),
    ("Airways", "LIDC 4", CHESTS[1], "airway"),
    ("Lung vessels", "LIDC 4", CHESTS[1], "lung"),
    ("Liver", "HCC 7", DATA / "ct-tcia/liver-hcc-007.nii.gz", "liver"),
    ("Abdominal CTA", "KiTS 0", ANGIOGRAM, "auto"),
    ("Photograph", "HRF", DATA / "fundus-hrf/images/01_dr.jpg", "auto"),
]
MASKS = {
    "Med-MPD's lung vessels": LUNG_VESSELS,
    "Med-MPD's bronchi": LUNG_VESSELS.with_name("bronchialTree.nii.gz"),
    "Med-MPD's portal vein": DATA / "masks-medmpd/Liver/Patient2/portalVein.nii.gz",
    "IRCAD 17's portal vein": DATA / "liver-ircad-17/masks/portalvein.nii.gz",
}
COHORT = 24
BLOOD_HU = 150  # The peer is told this.


def compare_lengths(options: argparse.Namespace, peer: Peer, work: Callable[[], float], ours: float) -> None:
    """Skeletons run along voxels and keep their spurs, so they may be longer than ours by a half."""
    peer.seconds, length = timed(work, options.peer_repeats)
    peer.agrees, peer.remark = 0.8 < length / ours < 1.5, f"{length / ours:.0%} of our length"


def time_scan(options: argparse.Namespace, log: Log, case: tuple[str, str, Path, str], folder: Path) -> None:
    job, name, path, preset = case
    warm = run_job("analyze", options, {"file": str(path), "preset": preset})
    workload = f"{name}, {warm['branches']:,} branches"
    log.add(
        Row(job, workload, spans(options)[-1], warm["seconds"], warm["peak_memory"], stages=warm["stages"])
    )

    def process(device: str) -> Row:
        command = ["analyze", str(path), "--preset", preset, "-o", str(folder)]
        row, summary = process_row(changed(options, device=device), job, workload, Work(), *command)
        row.correct = abs(summary["total_length"] / warm["length"] - 1) <= 0.02
        return row

    row = process(options.device)
    if options.device == "cuda":
        for device in ("cpu", "auto"):
            other = process(device)
            row.peers.append(Peer(f"`--device {device}`", other.seconds, other.correct))
    elif path == ANGIOGRAM and options.peer_repeats:
        with row.peer("A Gaussian, a threshold, scikit-image and skan") as peer:
            skeletons.warm_up()
            peer.seconds, (mask, length) = timed(
                lambda: skeletons.of_scan(path, BLOOD_HU), options.peer_repeats
            )
            covered = mask[skeletons.read_mask(folder / "mask.nii.gz")[0]].mean()
            peer.agrees = covered > 0.7
            peer.remark = (
                f"{covered:.0%} of our mask; with the bones, {length / warm['length']:.0%} of our length"
            )
    log.add(row)


def time_mask(options: argparse.Namespace, name: str, path: Path, folder: Path) -> Row:
    row, summary = process_row(options, "Graph of a mask", name, Work(), "graph", path, "-o", folder)
    row.workload += f", {summary['branches']} branches"
    if options.device == "cpu" and options.peer_repeats:
        with row.peer("scikit-image and skan") as peer:
            skeletons.warm_up()
            compare_lengths(options, peer, lambda: skeletons.of_mask(path), summary["total_length"])
        with row.peer("kimimaro") as peer:
            importlib.import_module("kimimaro")
            compare_lengths(options, peer, lambda: skeletons.by_kimimaro(path), summary["total_length"])
    return row


def time_cohort(options: argparse.Namespace, folder: Path) -> Row:
    links = [folder / f"{number}-{CHESTS[number % 3].name}" for number in range(COHORT)]
    for number, link in enumerate(links):
        link.symlink_to(CHESTS[number % 3].resolve())
    workload = f"{COHORT} chest CTs, copies of RICORD, LIDC 4 and LIDC 9"
    command: list[str | Path] = ["analyze", *links, "-o", folder / "cohort"]
    row, report = process_row(changed(options, repeats=1), "Cohort", workload, Work(), *command)
    row.correct, row.note = report["computed"] == COHORT, f"{COHORT / row.median:.1f} a second"
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--only", default="", help="the jobs whose name holds this")
    parser.set_defaults(repeats=3, peer_repeats=1)
    options = parser.parse_args()
    log = Log(options)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for case in SCANS:
            if options.only in case[0]:
                require(case[2])
                time_scan(options, log, case, folder / "scan")
        for name, path in MASKS.items():
            if options.only in "Graph of a mask":
                log.add(time_mask(options, name, require(path), folder / "mask"))
        if options.only in "Cohort" and options.device == "cuda":
            log.add(time_cohort(options, folder))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
