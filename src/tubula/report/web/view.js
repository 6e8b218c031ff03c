// What every view of the graph has: panning and zooming, the chosen branch, the findings, orientation
// letters and a scale bar.
'use strict';

/** The sides of the patient that a direction in LPS points to, the nearest first. */
function sideLetters(direction, isAnatomical) {
  const names =
    isAnatomical ? [['R', 'L'], ['A', 'P'], ['I', 'S']] : [['−x', '+x'], ['−y', '+y'], ['−z', '+z']];
  const length = Math.hypot(...direction);
  return [0, 1, 2]
    .filter((axis) => Math.abs(direction[axis]) > 0.35 * length)
    .sort((a, b) => Math.abs(direction[b]) - Math.abs(direction[a]))
    .map((axis) => names[axis][Number(direction[axis] > 0)])
    .join('');
}

/**
 * A parallel projection. A position p lies at (right·p, down·p) in the view's plane, which is in the graph's
 * unit; `centre` is the place of that plane in the middle of the canvas, and `scale` its pixels per unit.
 * A subclass gives `right`, `down`, `wholeBox()` and `paint(context)`.
 */
class View {
  /** The radius of a finding's mark. */
  static RING = 7;

  /**
   * `state` has `chosen`, `finding`, `cursor`, `colours`, `overlay`, `showsDoubtful`, `choose(branch)` and
   * `chooseFinding(index)`.
   */
  constructor(canvas, model, state, takesWheel) {
    Object.assign(
      this, {canvas, model, state, width: 0, height: 0, centre: [0, 0], scale: 1, isFitted: true});
    attachGestures(canvas, this, takesWheel);
    new ResizeObserver(() => {
      [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
      if (this.isFitted) this.fit();
      this.redraw();
    }).observe(canvas);
  }

  frame(box, margin) {
    const room = [this.width, this.height].map((side) => Math.max(side - 2 * margin, 1));
    this.centre = box.map(({middle}) => middle);
    this.scale = Math.min(...box.map(({size}, axis) => room[axis] / Math.max(size, 8 * this.model.voxel)));
    this.redraw();
  }

  fit() {
    this.frame(this.wholeBox(), this.margin);
    this.fittedScale = this.scale;
    this.isFitted = true;
  }

  reset() {
    this.fit();
  }

  /** Around the chosen finding, or else the chosen branch, along each of `axes`. */
  chosenBox(axes) {
    const finding = this.model.findings[this.state.finding];
    if (!finding) return this.model.box(this.state.chosen, axes);
    return axes.map((axis) => ({middle: dot(axis, finding.position), size: 2 * finding.size[1]}));
  }

  zoomToChosen() {
    this.frame(this.chosenBox([this.right, this.down]), Math.min(this.width, this.height) / 4);
    this.scale = Math.min(this.scale, Math.max(this.fittedScale, 10 / this.model.voxel));
    this.isFitted = false;
  }

  drag(dx, dy) {
    this.pan(dx, dy);
  }

  pan(dx, dy) {
    this.centre = [this.centre[0] - dx / this.scale, this.centre[1] - dy / this.scale];
    this.isFitted = false;
    this.redraw();
  }

  /** What is at (x, y) stays there. */
  zoom(factor, x, y) {
    const [dx, dy] = [x - this.width / 2, y - this.height / 2];
    const most = Math.max(2 * this.fittedScale, 60 / this.model.voxel);
    this.pan(-dx, -dy);
    this.scale = clamp(this.scale * factor, this.fittedScale / 2, most);
    this.pan(dx, dy);
  }

  tap(x, y) {
    const miss = (ring) => Math.hypot(ring.x - x, ring.y - y);
    const [hit] =
      this.findingRings().filter((ring) => miss(ring) <= ring.radius + 2).sort((a, b) => miss(a) - miss(b));
    // A click within the chosen finding's ring would otherwise never reach its branch.
    if (hit && (hit.index !== this.state.finding || miss(hit) <= View.RING))
      this.state.chooseFinding(hit.index);
    else
      this.state.choose(this.branchAt(x, y));
  }

  /** A ring on the canvas for each finding that the list shows. */
  findingRings() {
    const {model, state} = this;
    return model.findings.flatMap((finding, index) => {
      const isChosen = index === state.finding;
      if (!state.overlay || !(finding.confident || state.showsDoubtful || isChosen)) return [];
      const [x, y] = [this.right, this.down].map(
        (direction, axis) => (dot(direction, finding.position) - this.centre[axis]) * this.scale);
      const around = 0.75 * Math.max(finding.diameter, finding.reference) * this.scale;
      const radius = isChosen ? Math.max(around, 2.5 * View.RING) : View.RING;
      const colour = isChosen ? cssColour(CHOSEN_COLOUR) : FINDING_COLOURS[finding.kind];
      return [{index, x: x + this.width / 2, y: y + this.height / 2, radius, colour}];
    });
  }

  /** x and y on the canvas of each point from `first` up to `end`. */
  project(first, end) {
    const {points} = this.model;
    const places = new Float32Array(2 * (end - first));
    [this.right, this.down].forEach((direction, axis) => {
      const [x, y, z] = direction.map((value) => value * this.scale);
      const shift = [this.width, this.height][axis] / 2 - this.centre[axis] * this.scale;
      for (let i = 4 * first, out = axis; i < 4 * end; i += 4, out += 2)
        places[out] = x * points[i] + y * points[i + 1] + z * points[i + 2] + shift;
    });
    return places;
  }

  /** The branch whose centerline is nearest, if its wall is within a few pixels; else -1. */
  branchAt(x, y) {
    const {branchOf, diameters} = this.model;
    const places = this.project(0, branchOf.length);
    let [nearest, least] = [-1, Infinity];
    for (let point = 1; point < branchOf.length; ++point) {
      if (branchOf[point] !== branchOf[point - 1]) continue;
      const [px, py] = [x - places[2 * point], y - places[2 * point + 1]];
      const [sx, sy] =
        [places[2 * point - 2] - places[2 * point], places[2 * point - 1] - places[2 * point + 1]];
      const share = clamp((px * sx + py * sy) / (sx * sx + sy * sy || 1), 0, 1);
      const distance = Math.hypot(px - share * sx, py - share * sy);
      if (distance < least && distance < 8 + (diameters[point] / 2) * this.scale)
        [nearest, least] = [branchOf[point], distance];
    }
    return nearest;
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      if (this.width > 0 && this.height > 0) this.draw();
    });
  }

  draw() {
    const {canvas, model, state} = this;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineJoin = context.lineCap = 'round';
    this.paint(context);
    for (const {x, y, radius, colour} of this.findingRings()) this.drawRing(context, x, y, radius, colour);
    if (state.cursor >= 0) this.drawRing(context, ...this.project(state.cursor, state.cursor + 1), 6, '#fff');
    if (model.summary.dimension === 3) this.drawSides(context);
    this.drawScaleBar(context);
  }

  /** On a dark rim, so that it shows on any background. */
  stroke(context, path, colour, width) {
    for (const [style, extra] of [['#000b', 2], [colour, 0]]) {
      context.strokeStyle = style;
      context.lineWidth = width + extra;
      context.stroke(path);
    }
  }

  label(context, text, x, y, align) {
    Object.assign(context, {textAlign: align, textBaseline: 'middle', lineWidth: 3});
    Object.assign(context, {strokeStyle: '#000', fillStyle: '#fff', font: '600 13px system-ui, sans-serif'});
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  }

  drawRing(context, x, y, radius, colour) {
    const ring = new Path2D();
    ring.arc(x, y, radius, 0, 2 * Math.PI);
    this.stroke(context, ring, colour, 1.5);
  }

  /** The chosen branch's centerline over everything else, in a ring if it is too small to catch the eye. */
  drawChosen(context, colour, width) {
    const places = this.project(...this.model.range(this.state.chosen));
    const line = new Path2D();
    for (let i = 0; i < places.length; i += 2) line.lineTo(places[i], places[i + 1]);
    this.stroke(context, line, colour, width);
    const box = this.model.box(this.state.chosen, [this.right, this.down]);
    if (Math.hypot(box[0].size, box[1].size) * this.scale > 36) return;
    const [x, y] = box.map(({middle}, axis) => (middle - this.centre[axis]) * this.scale);
    this.drawRing(context, x + this.width / 2, y + this.height / 2, 24, cssColour(CHOSEN_COLOUR));
  }

  drawSides(context) {
    const {width, height} = this;
    const letters = (direction, sign) =>
      sideLetters(direction.map((value) => sign * value), this.model.isAnatomical);
    const sides =
      [letters(this.right, -1), letters(this.right, 1), letters(this.down, -1), letters(this.down, 1)];
    this.label(context, sides[0], 7, height / 2, 'left');
    this.label(context, sides[1], width - 7, height / 2, 'right');
    this.label(context, sides[2], width / 2, 13, 'center');
    this.label(context, sides[3], width / 2, height - 12, 'center');
    this.canvas.setAttribute(
      'aria-label', `The branches, with ${sides[1]} to the right and ${sides[2]} at the top`);
  }

  drawScaleBar(context) {
    const length = roundStep(50 / this.scale);
    const bar = new Path2D(`M12 ${this.height - 16} v5 h${length * this.scale} v-5`);
    this.stroke(context, bar, '#fff', 1.5);
    this.label(context, `${brief(length)} ${this.model.unit}`, 12 + (length * this.scale) / 2,
      this.height - 24, 'center');
  }
}
