// A photograph or a projection, with the centerlines over it.
'use strict';

class PictureView extends View {
  /**
   * `picture` has its `source`, and the `right`, `down`, `corner` and `size` that place it in the view's
   * plane.
   */
  constructor(canvas, model, state, picture, takesWheel) {
    super(canvas, model, state, takesWheel);
    Object.assign(this, {picture, right: picture.right, down: picture.down, margin: 0, image: new Image()});
    this.layer = document.createElement('canvas');
    this.box = picture.size.map((size, axis) => ({middle: picture.corner[axis] + size / 2, size}));
    this.image.addEventListener('load', () => {
      this.box = this.litBox() ?? this.box;
      this.fit();
    });
    this.image.src = picture.source;
  }

  wholeBox() {
    return this.box;
  }

  /** Around what is not black, with a margin. A mask often fills little of its grid. */
  litBox() {
    const DARKEST_LIT = 16;
    const {width, height} = this.image;
    const context = Object.assign(document.createElement('canvas'), {width, height}).getContext('2d');
    context.drawImage(this.image, 0, 0);
    const {data} = context.getImageData(0, 0, width, height);
    const isLit = [new Uint8Array(width), new Uint8Array(height)];
    for (let y = 0, i = 0; y < height; ++y) {
      for (let x = 0; x < width; ++x, i += 4)
        if (Math.max(data[i], data[i + 1], data[i + 2]) >= DARKEST_LIT) isLit[0][x] = isLit[1][y] = 1;
    }
    if (!isLit[0].includes(1)) return null;
    return isLit.map((lit, axis) => {
      const [first, end] = [lit.indexOf(1), lit.lastIndexOf(1) + 1];
      const margin = 0.1 * (end - first);
      const [from, to] = [Math.max(first - margin, 0), Math.min(end + margin, lit.length)];
      const pixel = this.picture.size[axis] / lit.length;
      return {middle: this.picture.corner[axis] + (pixel * (from + to)) / 2, size: pixel * (to - from)};
    });
  }

  paint(context) {
    const {corner, size} = this.picture;
    if (this.image.complete) {
      const [x, y] = corner.map((value, axis) => (value - this.centre[axis]) * this.scale);
      context.imageSmoothingQuality = 'high';
      // A red line would be lost on a retina.
      context.filter = this.state.overlay && this.model.groups.length > 0 ? 'saturate(0.25)' : 'none';
      context.drawImage(
        this.image, x + this.width / 2, y + this.height / 2, size[0] * this.scale, size[1] * this.scale);
      context.filter = 'none';
    }
    if (!this.state.overlay) return;
    context.drawImage(this.centerlines(), 0, 0, this.width, this.height);
    this.drawLandmarks(context);
    if (this.state.chosen < 0) return;
    if (this.model.summary.dimension === 2) this.drawWalls(context);
    if (this.state.finding < 0) this.drawChosen(context, cssColour(CHOSEN_COLOUR), 2.5);
  }

  drawLandmarks(context) {
    for (const {centre, radius, faint} of this.model.landmarks) {
      const [x, y] = [this.right, this.down].map((way, axis) => (dot(way, centre) - this.centre[axis]) * this.scale);
      Object.assign(context, {strokeStyle: faint ? '#fffb' : '#fff', lineWidth: faint ? 1 : 2});
      context.setLineDash(faint ? [6, 6] : []);
      context.beginPath();
      context.arc(x + this.width / 2, y + this.height / 2, radius * this.scale, 0, 2 * Math.PI);
      context.stroke();
    }
    context.setLineDash([]);
  }

  /** A transparent canvas with all the centerlines, which is kept while only the choice changes. */
  centerlines() {
    const {layer} = this;
    const {colours} = this.state;
    const drawn = String([this.centre, this.scale, this.canvas.width, this.canvas.height, colours.title]);
    if (drawn === this.drawn) return layer;
    this.drawn = drawn;
    Object.assign(layer, {width: this.canvas.width, height: this.canvas.height});
    const context = layer.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineCap = 'round';
    // Dense trees need hairlines, or they would hide the picture.
    const cover = this.model.summary.total_length / (this.box[0].size * this.box[1].size * this.scale);
    const width = clamp(0.1 / cover, 0.7, 2);
    const paths = this.pathsByLevel(colours);
    // Without a dark rim, yellow is lost on a bright vessel.
    Object.assign(context, {strokeStyle: '#0006', lineWidth: 1.6 * width});
    for (const path of paths) context.stroke(path);
    context.lineWidth = width;
    paths.forEach((path, level) => {
      context.strokeStyle = cssColour(colours.palette[level]);
      context.stroke(path);
    });
    return layer;
  }

  pathsByLevel({levels, palette}) {
    const SHORTEST_CHORD = 3;
    const {starts, count} = this.model;
    const places = this.project(0, levels.length);
    const paths = palette.map(() => new Path2D());
    for (let branch = 0; branch < count; ++branch) {
      const last = starts[branch + 1] - 1;
      for (let from = starts[branch], to = from + 1; to <= last; ++to) {
        const x0 = places[2 * from], y0 = places[2 * from + 1], x1 = places[2 * to], y1 = places[2 * to + 1];
        if (to < last && Math.abs(x1 - x0) + Math.abs(y1 - y0) < SHORTEST_CHORD) continue;
        from = to;
        if (Math.max(x0, x1, 0) === 0 || Math.max(y0, y1, 0) === 0) continue;
        if (Math.min(x0, x1) > this.width || Math.min(y0, y1) > this.height) continue;
        paths[levels[to]].moveTo(x0, y0);
        paths[levels[to]].lineTo(x1, y1);
      }
    }
    return paths;
  }

  /** Where the chosen branch's walls were measured to be, so that one can judge them against the picture. */
  drawWalls(context) {
    const [first, end] = this.model.range(this.state.chosen);
    const places = this.project(first, end);
    const last = end - first - 1;
    Object.assign(context, {strokeStyle: '#fff', lineWidth: 1});
    for (const side of [-0.5, 0.5]) {
      context.beginPath();
      for (let i = 0; i <= last; ++i) {
        const [before, after] = [Math.max(i - 2, 0), Math.min(i + 2, last)];
        const [dx, dy] = [0, 1].map((axis) => places[2 * after + axis] - places[2 * before + axis]);
        const out = (side * this.model.diameters[first + i] * this.scale) / (Math.hypot(dx, dy) || 1);
        context.lineTo(places[2 * i] - dy * out, places[2 * i + 1] + dx * out);
      }
      context.stroke();
    }
  }
}
