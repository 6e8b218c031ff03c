// Axes, and the histograms.
'use strict';

/** Round values from `least` to at least `most`, in about `steps` steps. */
function roundTicks(least, most, steps) {
  const step = roundStep(Math.max(most - least, 1e-6) / steps);
  // An axis that passes 0 has a tick there.
  const [start, first] = least < 0 ? [0, Math.ceil(least / step)] : [least, 0];
  const count = Math.max(1, Math.ceil((most - start) / step - 1e-9) - first);
  return Array.from({length: count + 1}, (_, i) => start + (first + i) * step);
}

/** Clears an SVG element and draws axes on it. x(value) and y(value) then give places on it. */
class Chart {
  static LEFT = 56;
  static RIGHT = 14;

  /** `edges` may move the `top` and the `right` of the plot. */
  constructor(element, [xLeast, xMost], yMost, xTitle, yTitle, edges = {}) {
    const [width, height] = [element.clientWidth, element.clientHeight];
    Object.assign(
      this, {element, left: Chart.LEFT, right: width - Chart.RIGHT, top: 14, bottom: height - 32}, edges);
    const yTicks = roundTicks(0, yMost, 4);
    this.x = (value) => this.left + ((value - xLeast) / (xMost - xLeast)) * (this.right - this.left);
    this.y = (value) => this.bottom - (value / yTicks.at(-1)) * (this.bottom - this.top);
    element.setAttribute('viewBox', `0 0 ${width} ${height}`);
    element.replaceChildren();
    for (const tick of yTicks) {
      this.line(this.left, this.y(tick), this.right, this.y(tick), 'grid');
      this.text(brief(tick), this.left - 5, this.y(tick) + 4, 'end');
    }
    for (const tick of roundTicks(xLeast, xMost, Math.max(2, (this.right + Chart.RIGHT) / 70))) {
      if (this.x(tick) > this.right + 0.5) continue;
      this.line(this.x(tick), this.bottom, this.x(tick), this.bottom + 4, 'grid');
      this.text(brief(tick), this.x(tick), this.bottom + 15, 'middle');
    }
    this.text(xTitle, (this.left + this.right) / 2, height - 3, 'middle');
    this.text(yTitle, -(this.top + this.bottom) / 2, 10, 'middle').setAttribute('transform', 'rotate(-90)');
  }

  add(tag, attributes, ...children) {
    return this.element.appendChild(svg(tag, attributes, ...children));
  }

  line(x1, y1, x2, y2, kind) {
    return this.add('line', {x1, y1, x2, y2, class: kind});
  }

  text(words, x, y, anchor, kind = '') {
    return this.add('text', {x, y, 'text-anchor': anchor, class: kind}, words);
  }
}

class Histogram {
  /**
   * Counts `values`, or sums their `weights`, in bins from `least` up. `marks` has a value for each branch.
   */
  constructor(parent, state, options) {
    Object.assign(this, {state}, options);
    const {values, weights, least} = options;
    // A few outliers would squeeze all the rest into one bin, so they share the last.
    const [usual, highest] = [0.9, values.length < 100 ? 1 : 0.99].map((share) => quantile(values, share));
    const most = usual > least ? Math.min(highest, least + 4 * (usual - least)) : highest;
    this.edges =
      roundTicks(least, Math.max((most ?? least) * 1.001, least * 1.1), values.length < 100 ? 20 : 40);
    this.sums = new Float64Array(this.edges.length - 1);
    this.isOpenEnded = values.some((value) => value > this.edges.at(-1));
    values.forEach((value, i) => {
      const bin = clamp(Math.floor((value - least) / (this.edges[1] - least)), 0, this.sums.length - 1);
      if (!Number.isNaN(value)) this.sums[bin] += weights?.[i] ?? 1;
    });
    this.element = svg('svg', {class: 'chart', role: 'img', 'aria-label': `Histogram of ${options.xTitle}`});
    parent.append(html('section', {}, html('h2', {}, options.title), this.element));
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  redraw() {
    const {edges, sums} = this;
    const xTitle = this.xTitle + (this.isOpenEnded ? '; the last bar holds all above' : '');
    // Four or more keeps the ticks of a count whole.
    const chart =
      new Chart(this.element, [edges[0], edges.at(-1)], Math.max(...sums, 4), xTitle, this.yTitle);
    sums.forEach((sum, bin) => {
      const [x, y] = [chart.x(edges[bin]), chart.y(sum)];
      const box = {x, y, width: Math.max(chart.x(edges[bin + 1]) - x - 1, 1), height: chart.bottom - y};
      const end = this.isOpenEnded && bin === sums.length - 1 ? 'and above' : `to ${brief(edges[bin + 1])}`;
      chart.add(
        'rect', {...box, class: 'bar'}, svg('title', {}, `${brief(edges[bin])} ${end}: ${brief(sum)}`));
    });
    const mark = this.marks[this.state.chosen];
    if (!Number.isFinite(mark)) return;
    const x = clamp(chart.x(mark), chart.left, chart.right);
    chart.line(x, chart.top, x, chart.bottom, 'mark');
  }
}

function makeHistograms(parent, model, state) {
  const {length, tortuosity, mean_diameter: meanDiameter} = model.measures;
  const {along, diameters, unit} = model;
  // Each step between two points counts with its length and its mean diameter.
  const weights = along.map((distance, point) => (distance > 0 ? distance - along[point - 1] : 0));
  const middles =
    diameters.map((diameter, point) => (weights[point] > 0 ? (diameter + diameters[point - 1]) / 2 : NaN));
  return [
    {
      title: 'Diameter',
      xTitle: `Diameter (${unit})`,
      yTitle: `Centerline (${unit})`,
      values: middles,
      weights,
      marks: meanDiameter
    },
    {title: 'Branch length', xTitle: `Length (${unit})`, values: length, marks: length},
    {title: 'Tortuosity', xTitle: 'Length over chord', values: tortuosity, marks: tortuosity, least: 1},
  ].map((options) => new Histogram(parent, state, {least: 0, yTitle: 'Branches', ...options}));
}
