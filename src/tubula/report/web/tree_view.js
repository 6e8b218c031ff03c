// The tree in 3D, which turns about the middle of the view.
'use strict';

/** For each side that one may look from, what is to the right and what is down, as radiologists hang them. */
const SIDES = {
  Anterior: [[1, 0, 0], [0, 0, -1]],
  Posterior: [[-1, 0, 0], [0, 0, -1]],
  Left: [[0, 1, 0], [0, 0, -1]],
  Right: [[0, -1, 0], [0, 0, -1]],
  Superior: [[-1, 0, 0], [0, 1, 0]],
  Inferior: [[1, 0, 0], [0, 1, 0]],
};

class TreeView extends View {
  static RADIANS_PER_PIXEL = 0.008;
  static REST_MILLISECONDS = 300;

  constructor(canvas, model, state) {
    super(canvas, model, state, true);
    this.margin = 36;
    this.rasters = new Map();
    this.reset();
  }

  reset() {
    this.lookFrom(this.model.isAnatomical ? this.naturalSide() : 'Inferior');
  }

  /** From the front, unless the tree would be seen on edge. */
  naturalSide() {
    const [x, y, z] = this.model.box(-1, [[1, 0, 0], [0, 1, 0], [0, 0, 1]]).map(({size}) => size);
    if (y <= 3 * Math.min(x, z)) return 'Anterior';
    return x < z ? 'Left' : 'Inferior';
  }

  lookFrom(side) {
    const [r, d] = ([this.right, this.down] = SIDES[side]);
    this.toward = [d[1] * r[2] - d[2] * r[1], d[2] * r[0] - d[0] * r[2], d[0] * r[1] - d[1] * r[0]];
    this.fit();
  }

  wholeBox() {
    const box = this.model.box(-1, [this.right, this.down, this.toward]);
    this.pivotNearness = box[2].middle;
    this.reach = Math.hypot(...box.map(({size}) => size)) / 2;
    return box.slice(0, 2);
  }

  zoomToChosen() {
    super.zoomToChosen();
    this.pivotNearness = this.chosenBox([this.toward])[0].middle;
  }

  pan(dx, dy) {
    super.pan(dx, dy);
    this.isMoving = true;
    clearTimeout(this.resting);
  }

  /** The pause counts from the end of a frame, or a slow machine would draw finely between every two. */
  refineAfterRest() {
    clearTimeout(this.resting);
    this.resting = setTimeout(() => {
      this.isMoving = false;
      this.redraw();
    }, TreeView.REST_MILLISECONDS);
  }

  drag(dx, dy) {
    const mix = (a, u, b, v) => a.map((value, axis) => value * u + b[axis] * v);
    const pivot =
      mix(mix(this.right, this.centre[0], this.down, this.centre[1]), 1, this.toward, this.pivotNearness);
    for (const [name, pixels] of [['right', dx], ['down', dy]]) {
      const [cos, sin] = [Math.cos, Math.sin].map((f) => f(pixels * TreeView.RADIANS_PER_PIXEL));
      [this[name], this.toward] =
        [mix(this[name], cos, this.toward, sin), mix(this[name], -sin, this.toward, cos)];
    }
    this.centre = [dot(pivot, this.right), dot(pivot, this.down)];
    this.pivotNearness = dot(pivot, this.toward);
    this.pan(0, 0);
  }

  /** The tube in front, or failing that a thin one nearby. */
  branchAt(x, y) {
    const raster = this.traced();
    const [column, row] = [x, y].map((value) => Math.floor(value * this.fineness));
    const seen = raster.point[row * raster.width + column];
    return seen >= 0 ? this.model.branchOf[seen] : super.branchAt(x, y);
  }

  /**
   * The raster of this camera. It is coarse while the view moves, and at rest fine enough to smooth edges.
   */
  traced() {
    const area = this.width * this.height;
    this.fineness = this.isMoving ? Math.min(1, Math.sqrt(5e5 / area)) : Math.min(2, Math.sqrt(5e6 / area));
    const [width, height] = [this.width, this.height].map((side) => Math.ceil(side * this.fineness));
    let raster = this.rasters.get(!this.isMoving);
    if (raster?.width !== width || raster.height !== height)
      this.rasters.set(!this.isMoving, (raster = new TubeRaster(width, height)));
    const camera = String([this.right, this.down, this.centre, this.pivotNearness, this.scale]);
    if (raster.camera !== camera) {
      raster.trace(this.balls(), this.model.starts, this.isMoving ? 1 : 0.25);
      Object.assign(raster, {camera, colours: null});
    }
    return raster;
  }

  balls() {
    const {points} = this.model;
    const {fineness, pivotNearness} = this;
    const [x, y, z] = this.toward;
    const scale = this.scale * fineness;
    const places = this.project(0, points.length / 4);
    const balls = new Float32Array(points.length);
    for (let i = 0; i < points.length; i += 4) {
      balls[i] = places[i / 2] * fineness - 0.5;
      balls[i + 1] = places[i / 2 + 1] * fineness - 0.5;
      balls[i + 2] = (x * points[i] + y * points[i + 1] + z * points[i + 2] - pivotNearness) * scale;
      balls[i + 3] = points[i + 3] * scale;
    }
    return balls;
  }

  paint(context) {
    const {colours} = this.state;
    // A finding's branch keeps its colours, and only gets a thin line.
    const chosen = this.state.finding < 0 ? this.state.chosen : -1;
    const raster = this.traced();
    if (raster.colours !== colours || raster.chosen !== chosen) {
      const marked = chosen < 0 ? [0, 0] : this.model.range(chosen);
      raster.shade(colours, marked, this.reach * this.scale * this.fineness);
      Object.assign(raster, {colours, chosen});
    }
    context.drawImage(raster.canvas, 0, 0, raster.width / this.fineness, raster.height / this.fineness);
    if (chosen >= 0) this.drawChosen(context, cssColour(CHOSEN_COLOUR), 2);
    if (this.state.finding >= 0) this.drawChosen(context, '#fff', 1);
    if (this.isMoving) this.refineAfterRest();
    if (this.model.count === 0)
      this.label(context, 'No branches were found', this.width / 2, this.height / 2, 'center');
  }
}
