"""The real scans that the scoreboard runs on, with their labels."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Scan:
    image: Path
    labels: tuple[Path, ...] = ()  # their union is the truth
    within: Path | None = None  # both masks are scored only here
    noise: float = 0  # the standard deviation of what is added first


@dataclass(frozen=True)
class ScanSet:
    name: str
    scans: list[Scan]
    tuned: str  # whether constants were chosen with its results in view
    options: list[str] = field(default_factory=list)
    partly_labelled: bool = False  # so only recall means anything
    bone: float | None = None  # for a CT, a value above all its blood that its cortical bone reaches


def photographs(folder: Path) -> list[Scan]:
    scans = []
    for image in sorted(folder.glob("images/*")):
        field_of_view = folder / "fov" / f"{image.stem}.png"
        labels = (folder / "vessels" / field_of_view.name,)
        scans.append(Scan(image, labels, field_of_view if field_of_view.exists() else None))
    return scans


def labelled_volumes(data: Path) -> list[ScanSet]:
    def stacks(*names: str) -> list[Scan]:
        folders = [data / "micro-vesselnn" / name for name in names]
        return [Scan(folder / "image.nii.gz", (folder / "label.nii.gz",)) for folder in folders]

    tuned_stacks = stacks(
        "burgess2014_bbbDisruption",
        "burgess2014_lowerRes_hiSNR",
        "poon2015_BBB_Leakage",
        "poon2015_BBB_noLeakage",
        "poon2015_mixedSize1",
    )
    octa, tree = data / "micro-tubenet-octa", data / "synthetic-vascusynth"
    lung, liver = data / "angio-pulmonary-ct", data / "liver-ircad-17"
    organ = liver / "masks/liver.nii.gz"
    veins = (liver / "masks/portalvein.nii.gz", liver / "masks/venoussystem.nii.gz")
    # Its noise is 5, so this much more doubles it.
    noisier = Scan(tree / "patientIso.nii", (tree / "gt.nii",), noise=5 * 3**0.5)
    artery = Scan(lung / "ct_cropped.nii.gz", (lung / "pulmonary_artery.nii.gz",))
    return [
        ScanSet("Two-photon stacks", tuned_stacks, "yes"),
        ScanSet("Two-photon stack of a tumour", stacks("santos2015_tumor"), "no"),
        ScanSet("OCT angiography", [Scan(octa / "image.nii.gz", (octa / "label.nii.gz",))], "yes"),
        ScanSet("VascuSynth", [Scan(noisier.image, noisier.labels)], "yes"),
        ScanSet("VascuSynth, noise doubled", [noisier], "yes"),
        ScanSet("Pulmonary CTA", [artery], "yes", partly_labelled=True),
        ScanSet(
            "Liver veins, IRCAD 17",
            [Scan(liver / "PATIENT_DICOM", veins, organ)],
            "yes",
            ["--preset", "liver"],
        ),
    ]


def fundus_sets(data: Path) -> list[ScanSet]:
    stare = [Scan(p, (p.with_suffix(".ah.ppm"),)) for p in sorted(data.glob("retina-stare/im????.ppm"))]
    return [
        ScanSet("Fundus, STARE", stare, "in view"),
        ScanSet("Fundus, CHASE_DB1", photographs(data / "fundus-chase"), "trained on"),
        ScanSet("Fundus, HRF", photographs(data / "fundus-hrf"), "trained on"),
        ScanSet("Fundus, FIVES", photographs(data / "fundus-fives"), "trained on"),
        ScanSet("Fundus, ORVS", photographs(data / "fundus-orvs"), "in view"),
        ScanSet("Fundus, AVRDB", photographs(data / "fundus-avrdb"), "no"),
        ScanSet("Fundus, IDRiD", [Scan(p) for p in sorted(data.glob("fundus-idrid/images/*"))[:4]], "no"),
    ]


def unlabelled_volumes(data: Path) -> list[ScanSet]:
    def one(name: str, path: str, tuned: str, bone: float | None = None) -> ScanSet:
        return ScanSet(name, [Scan(data / path)], tuned, bone=bone)

    chests = [
        one("Chest CT with contrast, LIDC 4", "ct-tcia/chest-lidc-0004.nii.gz", "yes", 330),
        one("Chest CT, LIDC 9", "ct-tcia/chest-lidc-0009.nii.gz", "yes", 200),
        one("Chest CT, RICORD", "chest-ricord/dicom", "yes", 200),
    ]
    airways = [
        ScanSet(f"Airways, {chest.name.split(', ')[1]}", chest.scans, tuned, ["--preset", "airway"])
        for chest, tuned in zip(chests, ("yes", "no", "yes"), strict=True)
    ]
    lungs = [
        ScanSet(f"Lung vessels, {chest.name.split(', ')[1]}", chest.scans, "yes", ["--preset", "lung"])
        for chest in chests
    ]
    return [
        one("Aorta MRA, VMTK", "angio-vmtk-aorta/aorta.mha", "yes"),
        one("Fistula MRA", "angio-avf/avf_float_32.nii.gz", "yes"),
        one("Brain MRA, niivue", "angio-niivue/chris_MRA.nii.gz", "yes"),
        one("Head CTA, niivue", "angio-niivue/CT_AVM.nii.gz", "yes"),
        one("Circle of Willis MRA, TopCoW", "angio-topcow-crops/example_input_dummy_mra.mha", "yes"),
        one("Circle of Willis CTA, TopCoW", "angio-topcow-crops/example_input_dummy_cta.mha", "yes", 480),
        one("Abdominal CTA, KiTS 0", "ct-tcia/cta-abdomen-kits-00000.nii.gz", "yes", 450),
        one("Portal-phase CT, HCC 7", "ct-tcia/liver-hcc-007.nii.gz", "yes", 260),
        one("Portal-phase CT, HCC 15", "ct-tcia/liver-hcc-015.nii.gz", "yes", 330),
        one("Head CT without contrast", "dicom-tilt-uneven/GE", "yes", 200),
        *chests,
        *airways,
        *lungs,
    ]


def all_sets(data: Path) -> list[ScanSet]:
    return labelled_volumes(data) + unlabelled_volumes(data) + fundus_sets(data)
