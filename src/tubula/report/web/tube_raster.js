// Draws the branches as solid tubes with a depth buffer, without WebGL.
'use strict';

class TubeRaster {
  /** Thinner tubes would break into dots. */
  static LEAST_RADIUS = 0.75;

  constructor(width, height) {
    Object.assign(this, {width, height});
    this.nearness = new Float32Array(width * height);
    this.light = new Float32Array(width * height);
    /** For each pixel, the point whose tube is seen there, or -1. */
    this.point = new Int32Array(width * height);
    this.pixels = new ImageData(width, height);
    this.canvas = Object.assign(document.createElement('canvas'), {width, height});
  }

  /**
   * `balls` has x, y, nearness and radius of each point, in pixels. A step spans about `coarseness` radii.
   */
  trace(balls, starts, coarseness) {
    this.nearness.fill(-Infinity);
    this.point.fill(-1);
    for (let branch = 0; branch + 1 < starts.length; ++branch) {
      const last = starts[branch + 1] - 1;
      for (let from = starts[branch], to = from + 1; to <= last; ++to) {
        const [a, b] = [4 * from, 4 * to];
        const dx = balls[b] - balls[a], dy = balls[b + 1] - balls[a + 1], dz = balls[b + 2] - balls[a + 2];
        // Points much closer than the radius add time and no shape.
        const stride = Math.max(3, coarseness * Math.min(balls[a + 3], balls[b + 3]));
        if (to < last && dx * dx + dy * dy + dz * dz < stride * stride) continue;
        this.sweep(balls, from, to);
        from = to;
      }
    }
  }

  /** The front of the solid that a ball sweeps out between two points. */
  sweep(balls, from, to) {
    const {width, height, nearness, light, point} = this;
    const x0 = balls[4 * from], y0 = balls[4 * from + 1], z0 = balls[4 * from + 2];
    const dx = balls[4 * to] - x0, dy = balls[4 * to + 1] - y0, dz = balls[4 * to + 2] - z0;
    const r0 = Math.max(balls[4 * from + 3], TubeRaster.LEAST_RADIUS);
    const dr = Math.max(balls[4 * to + 3], TubeRaster.LEAST_RADIUS) - r0;
    const reach = r0 + Math.max(dr, 0);
    const left = Math.max(0, Math.ceil(x0 + Math.min(dx, 0) - reach));
    const right = Math.min(width - 1, Math.floor(x0 + Math.max(dx, 0) + reach));
    const top = Math.max(0, Math.ceil(y0 + Math.min(dy, 0) - reach));
    const bottom = Math.min(height - 1, Math.floor(y0 + Math.max(dy, 0) + reach));
    const nearest = z0 + Math.max(dz, 0) + reach;
    // The ball at `share` rises sqrt(r² - offset²) above its centre. The share at which that plus share * dz
    // is greatest solves a quadratic, unless the larger end hides all the rest.
    const flat = dx * dx + dy * dy - dr * dr || 1e-9;
    const isOneBall = flat < 0 && (dz * dr >= 0 || flat + dz * dz <= 0);
    const tilt = dz / Math.sqrt(flat + dz * dz);

    for (let y = top; y <= bottom; ++y) {
      for (let x = left, pixel = y * width + left; x <= right; ++x, ++pixel) {
        if (nearness[pixel] > nearest) continue;
        const px = x - x0, py = y - y0;
        const along = px * dx + py * dy + r0 * dr;
        const chord = along * along - flat * (px * px + py * py - r0 * r0);
        if (chord < 0 && !isOneBall) continue;
        const share =
          isOneBall ? Number(dr > 0) : Math.min(Math.max((along + tilt * Math.sqrt(chord)) / flat, 0), 1);
        const radius = r0 + share * dr;
        const nx = px - share * dx, ny = py - share * dy;
        const rise = radius * radius - nx * nx - ny * ny;
        if (rise <= 0) continue;
        const nz = Math.sqrt(rise);
        const z = z0 + share * dz + nz;
        if (z <= nearness[pixel]) continue;
        nearness[pixel] = z;
        light[pixel] = (0.89 * nz - 0.28 * nx - 0.36 * ny) / radius;
        point[pixel] = from + Math.round(share * (to - from));
      }
    }
  }

  /** Colours what was traced. What is far dims a little, over `depth` pixels either side of nearness 0. */
  shade({levels, palette}, [firstChosen, endChosen], depth) {
    const {nearness, light, point} = this;
    const others = endChosen > firstChosen ? 0.75 : 1;
    const bytes = this.pixels.data.fill(0);
    for (let pixel = 0; pixel < point.length; ++pixel) {
      const seen = point[pixel];
      if (seen < 0) continue;
      const isChosen = seen >= firstChosen && seen < endChosen;
      const colour = isChosen ? CHOSEN_COLOUR : palette[levels[seen]];
      const facing = Math.max(light[pixel], 0);
      const haze = isChosen ? 1 : others * Math.min(Math.max(0.92 + (0.3 * nearness[pixel]) / depth, 0.6), 1);
      const gain = (0.36 + 0.66 * facing) * haze;
      const gloss = Math.max(facing - 0.95, 0) ** 2 * 14000;
      bytes[4 * pixel] = colour[0] * gain + gloss;
      bytes[4 * pixel + 1] = colour[1] * gain + gloss;
      bytes[4 * pixel + 2] = colour[2] * gain + gloss;
      bytes[4 * pixel + 3] = 255;
    }
    this.canvas.getContext('2d').putImageData(this.pixels, 0, 0);
  }
}
