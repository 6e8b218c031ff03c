"""What a bronchoscope's recorder keeps of a flight. Mitsuba traces the rays and gives the wet sheen."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import drjit as dr
import mitsuba as mi
import numpy as np
from scipy import ndimage

from accuracy.spoilt_frames import bubbly
from films.flight import FRAME_RATE, Flight
from fly_throughs import Floats

mi.set_variant("llvm_ad_rgb")

SIDE = 256
FRAME = (384, 288)
CORNER = (110, 14)  # of the picture in the frame
SPELL_FRAMES = 8
BOUNCE_STRIDE = 4  # light that has met the wall twice is smooth, so fewer rays carry it


@dataclass
class Scope:
    camera: dict[str, Any]
    shape: str
    lamps: Floats  # in camera axes
    gamma: float
    contrast: float  # of the mucosa
    crf: int

    @staticmethod
    def drawn(random: np.random.Generator) -> "Scope":
        focal, barrel = SIDE * random.uniform(0.48, 0.68), random.uniform(-0.26, -0.1)
        cx, cy = np.add(CORNER, SIDE / 2 - 0.5) + random.normal(0, 1.5, 2)
        camera = {"width": FRAME[0], "height": FRAME[1], "fx": focal, "fy": focal, "cx": cx, "cy": cy}
        return Scope(
            camera | {"distortion": [barrel, 0.6 * barrel**2, 0, 0, 0]},
            str(random.choice(["round", "octagon", "square"])),
            np.array([[1, 0.6, -0.3], [-1, 0.6, -0.3]]) * random.uniform(0.7, 1.3),
            random.uniform(1.7, 2.4),
            random.uniform(0.5, 1.3),
            int(random.integers(20, 28)),
        )

    def rays(self) -> Floats:
        y, x = np.mgrid[:SIDE, :SIDE]
        camera = self.camera
        seen = (
            np.stack([x + CORNER[0] - camera["cx"], y + CORNER[1] - camera["cy"]]).reshape(2, -1)
            / camera["fx"]
        )
        slopes, (k1, k2, *_) = np.linspace(0, 6, 3000), camera["distortion"]
        out = np.hypot(*seen)
        rays = np.r_[
            seen * np.interp(out, slopes + k1 * slopes**3 + k2 * slopes**5, slopes) / out, [1 + 0 * out]
        ]
        return np.asarray(rays / np.linalg.norm(rays, axis=0))

    def opening(self) -> Floats:
        y, x = np.abs(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2)
        reach = {"round": np.hypot(x, y), "octagon": (x + y) / 1.55, "square": 0 * x}[self.shape]
        return np.asarray(np.clip(SIDE / 2 + 0.5 - reach, 0, 1)[..., None])


class Mucosa:
    """The wall, with blotches, small vessels, pale rings, and a film of mucus."""

    def __init__(self, vertices: Floats, triangles: Any, rings: Floats) -> None:
        mesh = mi.Mesh("wall", len(vertices), len(triangles), has_vertex_normals=True)
        mesh.add_attribute("vertex_ring", 1, rings.astype(np.float32))
        buffers = mi.traverse(mesh)
        buffers["vertex_positions"] = vertices.astype(np.float32).ravel()
        buffers["faces"] = triangles.astype(np.uint32).ravel()
        buffers.update()
        self.scene = mi.load_dict({"type": "scene", "wall": mesh})
        self.sheen = mi.load_dict({"type": "roughconductor", "distribution": "ggx", "alpha": 0.035})
        noise = np.random.default_rng(0).normal(size=(96, 96, 96, 3))
        noise = ndimage.gaussian_filter(noise, (2, 2, 2, 0), mode="wrap")
        self.noise = mi.Texture3f(mi.TensorXf(noise / noise.std()), wrap_mode=dr.WrapMode.Repeat)

    def noise_at(self, point: Any, grain_mm: float) -> Any:
        return mi.Vector3f(self.noise.eval(point / (grain_mm * 24)))

    def hit(self, ray: Any, contrast: float) -> tuple[Any, Any]:
        """Where a ray meets the wall, and the wall's colour there."""
        hit = self.scene.ray_intersect(ray)
        coarse, fine = self.noise_at(hit.p, 3), self.noise_at(hit.p, 0.6)
        normal = dr.mulsign(hit.sh_frame.n, -dr.dot(hit.n, ray.d) * dr.dot(hit.n, hit.sh_frame.n))
        hit.sh_frame = mi.Frame3f(dr.normalize(normal + 0.07 * fine + 0.03 * coarse))
        hit.wi = hit.to_local(-ray.d)
        vessels = dr.exp(-dr.square((coarse.y + 0.15 * fine.x) / 0.12)) * dr.clip(coarse.z + 0.6, 0, 1)
        blood = (
            0.12 * coarse.x
            + 0.07 * fine.y
            + 0.5 * vessels
            - 0.2 * hit.shape.eval_attribute_1("vertex_ring", hit)
        )
        colour = mi.Color3f(0.72, 0.27, 0.22) * dr.exp(
            -dr.opaque(mi.Float, contrast) * blood * mi.Color3f(0.35, 1, 0.9)
        )
        return hit, dr.select(hit.is_valid(), colour, 0)

    def light(self, hit: Any, colour: Any, lamp: Any, ahead: Any, is_seen: bool) -> Any:
        """What a lamp sends back. Only what the camera sees itself has glints and shadows."""
        beam = dr.normalize(lamp - hit.p)
        cone = dr.maximum(-dr.dot(beam, ahead), 0) ** 1.5
        # Light spreads a little in the tissue, so it reaches round a corner.
        returned = colour * dr.maximum(dr.dot(beam, hit.sh_frame.n) + 0.1, 0) / np.pi
        if is_seen:
            returned += 0.012 * self.sheen.eval(mi.BSDFContext(), hit, hit.to_local(beam))
            returned *= dr.select(
                self.scene.ray_test(mi.Ray3f(hit.p + 0.3 * beam, beam, dr.norm(lamp - hit.p) - 2, 0, [])),
                0.2,
                1,
            )
        return dr.select(hit.is_valid(), returned * cone / (dr.squared_norm(lamp - hit.p) + 1), 0)


def radiances(mucosa: Mucosa, scope: Scope, flight: Flight, random: np.random.Generator) -> Iterator[Floats]:
    def vector(values: Floats) -> Any:
        return mi.Vector3f([dr.opaque(mi.Float, value) for value in values.tolist()])

    rays = scope.rays()
    middle = BOUNCE_STRIDE // 2
    few = mi.Vector3f(
        rays.reshape(3, SIDE, SIDE)[:, middle::BOUNCE_STRIDE, middle::BOUNCE_STRIDE].reshape(3, -1)
    )
    every = mi.Vector3f(rays)
    # The shutter is open for a third of a frame's time.
    moments = mi.Float(random.uniform(-1 / 6, 1 / 6, SIDE * SIDE))
    bounces = mi.warp.square_to_cosine_hemisphere(mi.Point2f(random.random((2, dr.width(few)))))
    dr.eval(bounces)
    steps, turns = (np.asarray(np.gradient(part, axis=0)) for part in (flight.positions, flight.axes))
    for position, axes, stretch, step, turn in zip(
        flight.positions, flight.axes, flight.stretches, steps, turns, strict=True
    ):
        # Rays are bent in place of the mesh.
        def sight(gazes: Any, moment: Any) -> Any:
            into_ct = [vector(axes[:, i] / stretch) + moment * vector(turn[:, i]) for i in range(3)]  # noqa: B023
            direction = dr.normalize(sum(into_ct[i] * gazes[i] for i in range(3)))
            return mi.Ray3f(vector(position) + moment * vector(step), direction)  # noqa: B023

        ahead = vector(axes[:, 2])
        hit, colour = mucosa.hit(sight(every, moments), scope.contrast)
        direct = sum(
            mucosa.light(hit, colour, vector(position + axes @ lamp), ahead, True) for lamp in scope.lamps
        )
        hit, colour = mucosa.hit(sight(few, 0), 0)
        bounced = (
            2
            * colour
            * mucosa.light(
                *mucosa.hit(hit.spawn_ray(hit.to_world(bounces)), 0), vector(position), ahead, False
            )
        )
        first, second = (np.nan_to_num(np.array(part).T) for part in (direct, bounced))
        second = np.ascontiguousarray(second).reshape(SIDE // BOUNCE_STRIDE, -1, 3)
        second = cv2.resize(cv2.GaussianBlur(second, (0, 0), 2), (SIDE, SIDE))
        yield (first * rays[2, :, None].astype(np.float32)).reshape(SIDE, SIDE, 3) + second


def record(
    mucosa: Mucosa, scope: Scope, flight: Flight, path: Path, random: np.random.Generator
) -> list[str]:
    """Writes the video, and returns what spoils each frame, if anything does."""
    frames = len(flight.positions)
    spells = [""] * frames
    for name, share in zip(random.permutation(["blur", "bubbles"]), (0.2, 0.6), strict=True):
        first = int(frames * (share + random.uniform(0, 0.2)))
        spells[first : first + SPELL_FRAMES] = [str(name)] * SPELL_FRAMES
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*FRAME), "-r", str(FRAME_RATE)]
    h264 = [
        "-c:v",
        "libx264",
        "-preset",
        "veryfast",
        "-threads",
        "1",
        "-crf",
        str(scope.crf),
        "-pix_fmt",
        "yuv420p",
    ]
    opening, exposure = scope.opening(), 0.0
    with subprocess.Popen(
        ["ffmpeg", "-v", "error", "-y", *raw, "-i", "-", *h264, path], stdin=subprocess.PIPE
    ) as run:
        assert run.stdin
        for number, radiance in enumerate(radiances(mucosa, scope, flight, random)):
            wanted = 0.27 / float(
                np.minimum(radiance[::4, ::4], 20 * np.median(radiance[::4, ::4])).mean() + 1e-9
            )
            exposure = wanted**0.25 * exposure**0.75 if number else wanted
            blur = 6 if spells[number] == "blur" else 0.8
            picture = 255 * np.clip(cv2.GaussianBlur(radiance * exposure, (0, 0), blur), 0, 1) ** (
                1 / scope.gamma
            )
            if spells[number] == "bubbles":
                picture = bubbly(
                    picture, number - spells.index("bubbles"), 35, clear=0.7, drift=1, scatter=0.5
                )
            picture += 2 * random.standard_normal((SIDE, SIDE, 1), np.float32)
            frame = np.full((FRAME[1], FRAME[0], 3), 8, np.uint8)
            frame[CORNER[1] :, CORNER[0] :][:SIDE, :SIDE] = np.clip(8 + (picture - 8) * opening, 0, 255)
            for row, text in enumerate(("ID 0427", "SCOPE 4.9", f"10:15:{number / FRAME_RATE:05.2f}")):
                cv2.putText(frame, text, (6, 40 + 24 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (230, 230, 230))
            run.stdin.write(frame.tobytes())
    if run.returncode:
        raise SystemExit(f"ffmpeg could not write {path}")
    return spells
