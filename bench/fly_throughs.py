"""Fly-throughs of a cylinder with exact motion, from a renderer that shares nothing with Tubula's phantom."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
TEXELS = 1024  # round the wall, and along it before the texture repeats


@dataclass(frozen=True)
class Scene:
    """Lengths are in mm, angles in degrees, and steps are per frame."""

    width: int = 400
    height: int = 400
    field_of_view: float = 90  # across the height, before distortion
    barrel: float = -0.2
    radius: float = 8
    frames: int = 40
    advance: float = 0.3  # on average
    surge: float = 0.2  # how much the advance varies
    roll: float = 1.5
    sway: float = 0.08  # the largest sideways step
    offset: float = 0  # from the axis
    tilt: float = 0
    nod: float = 0  # the largest step in tilt
    carina: float = np.inf  # the distance at which a wall closes the cylinder
    grain: float = 0.5  # the texture's finest scale
    waves: int = 0  # if not 0, the texture is the sum of so many sinusoids
    contrast: float = 0.15
    rings: float = 0  # the contrast of cartilage rings
    exposure: float = 0.9
    gamma: float = 2.2
    noise: float = 2
    flare: bool = True
    glints: bool = False
    surround: bool = False

    def camera(self) -> dict[str, Any]:
        focal = float(self.height / 2 / np.tan(np.radians(self.field_of_view / 2)))
        return {
            "width": self.width,
            "height": self.height,
            "fx": focal,
            "fy": focal,
            "cx": self.width / 2 + 3,
            "cy": self.height / 2 - 2,
            "distortion": [self.barrel, self.barrel**2, 0, 0, 0],
        }


def turned(axis: int, degrees: float) -> Floats:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(np.radians(degrees))
    matrix[second, first] = np.sin(np.radians(degrees))
    matrix[first, second] = -matrix[second, first]
    return matrix


def poses_of(scene: Scene) -> list[tuple[Floats, Floats]]:
    """Each frame's position, and its axes as columns."""
    poses: list[tuple[Floats, Floats]] = []
    for n in range(scene.frames):
        x = scene.offset + scene.sway * 4 * np.sin(n / 4)
        y = scene.sway * 3 * np.sin(n / 3 + 1)
        z = scene.advance * n + scene.surge * 3.1 * np.sin(n / 3.1)
        look = turned(0, scene.tilt + scene.nod * 2 * np.sin(n / 2)) @ turned(
            1, scene.nod * 3 * np.sin(n / 3)
        )
        poses.append((np.array([x, y, z]), look @ turned(2, scene.roll * (0.3 * n + 2 * np.sin(n / 2.7)))))
    return poses


def true_motion(scene: Scene) -> Floats:
    """Roll, advance and the shifts in x and y, for each frame but the first."""
    rows = []
    for (start, before), (end, after) in pairwise(poses_of(scene)):
        x, y, z = before.T @ (end - start)
        turn = before.T @ after
        rows.append([np.degrees(np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])), z, x, y])
    return np.array(rows)


def rays_of(scene: Scene) -> NDArray[np.float32]:
    camera = scene.camera()
    y, x = np.mgrid[: scene.height, : scene.width]
    x, y = (x - camera["cx"]) / camera["fx"], (y - camera["cy"]) / camera["fy"]
    slopes = np.linspace(0, 5, 5000)
    bent = slopes * (1 + scene.barrel * slopes**2 + scene.barrel**2 * slopes**4)
    seen = np.hypot(x, y) + 1e-9
    stretch = np.interp(seen, bent, slopes) / seen
    rays = np.stack([x * stretch, y * stretch, np.ones_like(x)], axis=-1)
    return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True), np.float32)


def texture_of(scene: Scene, random: np.random.Generator) -> NDArray[np.float32]:
    frequencies = np.fft.fftfreq(TEXELS, 2 * np.pi * scene.radius / TEXELS)
    frequency = np.hypot(frequencies[:, None], frequencies[None, : TEXELS // 2 + 1])
    spectrum = np.exp(-((2 * frequency * scene.grain) ** 2)) / (frequency + 0.1)
    if scene.waves:
        chosen = random.choice(spectrum.size, scene.waves, p=spectrum.ravel() / spectrum.sum())
        spectrum = np.bincount(chosen, minlength=spectrum.size).reshape(spectrum.shape)
    texture = np.fft.irfft2(np.fft.rfft2(random.normal(size=(TEXELS, TEXELS))) * spectrum)
    rings = scene.rings * np.sin(np.arange(TEXELS) * 2 * np.pi * 12 / TEXELS)[:, None]
    return np.asarray(np.exp(scene.contrast * texture / texture.std() + rings), np.float32)


def sampled(texture: NDArray[np.float32], x: Floats, y: Floats) -> Floats:
    left, top = np.floor(x), np.floor(y)
    columns, rows = left.astype(int), top.astype(int)
    a, b, c, d = (texture[(rows + i) % TEXELS, (columns + j) % TEXELS] for i in (0, 1) for j in (0, 1))
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return np.asarray(upper + (lower - upper) * (y - top))


def render(scene: Scene) -> NDArray[np.uint8]:
    """RGB frames, lit by a lamp at the camera."""
    random = np.random.default_rng(7)
    texture, camera_rays = texture_of(scene, random), rays_of(scene)
    per_mm = TEXELS / (2 * np.pi * scene.radius)
    rows, columns = np.mgrid[: scene.height, : scene.width]
    outside = np.hypot(rows - scene.height / 2, columns - scene.width / 2) > 0.5 * scene.height
    frames = np.empty((scene.frames, scene.height, scene.width, 3), np.uint8)
    for frame, (position, axes) in zip(frames, poses_of(scene), strict=True):
        dx, dy, dz = np.moveaxis(camera_rays @ axes.T.astype(np.float32), -1, 0)
        x, y, z = position.tolist()
        square, along = dx * dx + dy * dy + 1e-9, x * dx + y * dy
        reach = (np.sqrt(along**2 + square * (scene.radius**2 - x * x - y * y)) - along) / square
        on_carina = z + reach * dz > scene.carina
        reach = np.where(on_carina, min(scene.carina - z, 1e6) / dz, reach)
        x, y, z = x + reach * dx, y + reach * dy, z + reach * dz
        round_wall = np.arctan2(y, x) * scene.radius
        albedo = sampled(
            texture, np.where(on_carina, x, round_wall) * per_mm, np.where(on_carina, y, z) * per_mm
        )
        facing = np.where(on_carina, dz, (x * dx + y * dy) / scene.radius)
        lit = scene.exposure * facing * (scene.radius / reach) ** 2 * camera_rays[..., 2]
        shade = 255 * albedo * (lit + 0.002) ** (1 / scene.gamma)
        white = np.zeros_like(shade)
        if scene.flare:
            white += 300 * np.exp(-((x * x + y * y) / reach**2 if scene.carina < np.inf else square) / 0.002)
        if scene.glints:
            bumps = sampled(texture, round_wall * per_mm * 2 + 40 * dx, (z + 2 * facing) * per_mm)
            white += 400 * np.clip((np.log(bumps) / scene.contrast - 2) * 3, 0, 1) * (facing > 0.35)
        picture = shade[..., None] * np.array([1, 0.62, 0.55], np.float32) + white[..., None]
        if scene.surround:
            picture[outside] = 12
        frame[:] = np.clip(
            picture + scene.noise * random.standard_normal((*shade.shape, 1), np.float32) + 0.5, 0, 255
        )
    return frames


SCENES = {
    "On the axis, with a flare": Scene(sway=0),
    "Swaying, a dark lumen only": Scene(flare=False, sway=0.2),
    "3 mm off the axis, tilted 8 degrees": Scene(offset=3, tilt=8, flare=False),
    "Nodding 1.5 degrees a frame": Scene(nod=1.5),
    "Backing up": Scene(advance=-0.4, offset=1),
    "Creeping, off the axis": Scene(advance=0.04, surge=0.02, roll=0.2, sway=0.01, offset=3),
    "2 mm and 10 degrees a frame": Scene(advance=1.2, surge=0.8, roll=10, sway=0.3),
    "Toward a carina, 40 to 20 mm": Scene(carina=40, advance=0.5),
    "60 degree lens": Scene(field_of_view=60, barrel=-0.1),
    "120 degree lens, radius 4 mm": Scene(field_of_view=120, barrel=-0.05, radius=4, grain=0.3),
    "200x200, noise of 6": Scene(width=200, height=200, noise=6),
    "Faint, smooth texture": Scene(contrast=0.04, grain=1.5),
    "Fine texture, no gamma": Scene(grain=0.1, gamma=1),
    "Fainter and smoother still": Scene(contrast=0.03, grain=3),
    "A sum of 12 waves": Scene(waves=12, grain=0.7),
    "Dim, no gamma": Scene(exposure=0.5, gamma=1, flare=False),
    "Overexposed": Scene(exposure=6),
    "Cartilage rings": Scene(rings=0.3, contrast=0.05),
    "640x480, glints, grey surround": Scene(width=640, height=480, glints=True, surround=True, frames=25),
}
