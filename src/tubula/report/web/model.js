// The graph and its measures, as report.cpp packs them.
'use strict';

function unpackFloats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** The value below which `share` of the values lie, leaving out the unknown ones. */
function quantile(values, share) {
  const known = values.filter(Number.isFinite).sort();
  return known[Math.round(share * (known.length - 1))];
}

class Model {
  constructor(data) {
    this.summary = data.summary;
    this.unit = data.summary.units;
    this.voxel = Math.min(...data.summary.spacing);
    // A stack of pictures without a physical size has no known sides either.
    this.isAnatomical = data.summary.dimension === 3 && this.unit === 'mm';
    /** x, y, z and radius of each point. Those of a branch start at its upstream end. */
    this.points = unpackFloats(data.points);
    /** Branch b has the points from starts[b] up to starts[b + 1]. */
    this.starts = data.starts;
    this.count = this.starts.length - 1;
    /** For each measure, a value per branch; NaN where it is unknown. */
    this.measures =
      Object.fromEntries(Object.entries(data.measures).map(([name, packed]) => [name, unpackFloats(packed)]));
    /** The `label`, `name` and `colour` that branches share. `measures.group` has -1 for one without. */
    this.groups = data.groups;
    /** The most confident first. */
    this.findings = data.findings;
    /** Circles for a retina's disc, zones and fovea. */
    this.landmarks = data.landmarks;

    const pointCount = this.points.length / 4;
    this.branchOf = new Int32Array(pointCount);
    this.diameters = Float32Array.from(this.branchOf, (_, point) => 2 * this.points[4 * point + 3]);
    /** The distance of each point from the start of its branch. */
    this.along = new Float32Array(pointCount);
    for (let branch = 0; branch < this.count; ++branch) {
      const [first, end] = this.range(branch);
      this.branchOf.fill(branch, first, end);
      for (let point = first + 1; point < end; ++point) {
        const step = (axis) => this.points[4 * point + axis] - this.points[4 * point - 4 + axis];
        this.along[point] = this.along[point - 1] + Math.hypot(step(0), step(1), step(2));
      }
    }
  }

  /** The first point of a branch and the one after its last; of the whole graph for -1. */
  range(branch) {
    return branch < 0 ? [0, this.branchOf.length] : [this.starts[branch], this.starts[branch + 1]];
  }

  /** The middle and the size of the box around a branch's walls, along each of `axes`. */
  box(branch, axes) {
    const [first, end] = this.range(branch);
    const {points} = this;
    return axes.map(([x, y, z]) => {
      const reach = Math.hypot(x, y, z);
      let [least, most] = first < end ? [Infinity, -Infinity] : [0, 0];
      for (let i = 4 * first; i < 4 * end; i += 4) {
        const place = x * points[i] + y * points[i + 1] + z * points[i + 2];
        least = Math.min(least, place - reach * points[i + 3]);
        most = Math.max(most, place + reach * points[i + 3]);
      }
      return {middle: (least + most) / 2, size: most - least};
    });
  }

  groupOf(branch) {
    return this.groups[this.measures.group[branch]];
  }

  /** Such as "Branch 7, label 2, aorta". */
  describeBranch(branch) {
    const {label = null, name} = this.groupOf(branch) ?? {};
    return [`Branch ${branch}`, label !== null && `label ${label}`, name].filter(Boolean).join(', ');
  }

  daughters(branch) {
    return [...this.measures.parent.keys()].filter((other) => this.measures.parent[other] === branch);
  }
}
