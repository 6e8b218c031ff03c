// The chosen branch: its diameter profile, its relatives, and what to keep in mind about its figures.
'use strict';

class BranchPanel {
  constructor(model, state) {
    Object.assign(this, {model, state, element: byId('profile')});
    this.element.addEventListener('pointermove', (event) => this.point(event.clientX));
    this.element.addEventListener('pointerleave', () => state.pointAt(-1));
    new ResizeObserver(() => this.drawProfile()).observe(this.element);
  }

  redraw() {
    const {chosen} = this.state;
    byId('chosen-title').textContent = chosen < 0 ? 'Diameter profile' : this.model.describeBranch(chosen);
    byId('focus').hidden = chosen < 0;
    byId('relatives').replaceChildren(...(chosen < 0 ? [] : this.relatives(chosen)));
    byId('remarks').textContent = chosen < 0 ? '' : this.remarks(chosen).join(' ');
    this.drawProfile();
  }

  relatives(branch) {
    const link = (other) => button(String(other), () => this.state.choose(other));
    const parent = this.model.measures.parent[branch];
    const daughters = this.model.daughters(branch);
    return [
      ...(Number.isNaN(parent) ? [] : ['from', link(parent)]),
      ...(daughters.length === 0 ? [] : [' to', ...daughters.map(link)]),
    ];
  }

  remarks(branch) {
    const {measures, voxel} = this.model;
    const element = this.model.summary.dimension === 2 ? 'pixels' : 'voxels';
    const lost = measures.supplied_volume?.[branch];
    return [
      lost >= 0 && `A cut here would take away ${fixed(lost / 1000, 0)} ml of the liver, or ` +
        `${fixed(100 * lost / this.model.summary.liver.volume, 0)}%.`,
      measures.touches_edge[branch] === 1 && 'It reaches the edge of the image.',
      measures.mean_diameter[branch] < 2 * voxel &&
        `It is under two ${element} wide, so its diameter is less certain.`,
    ].filter(Boolean);
  }

  drawProfile() {
    const {element, model} = this;
    const {chosen} = this.state;
    this.chart = null;
    if (element.clientWidth === 0) return;
    if (chosen < 0) {
      const words =
        model.count === 0 ? 'There are no branches.' : 'Choose a branch in the view or in the table.';
      element.removeAttribute('viewBox');
      element.replaceChildren(
        svg('text', {x: '50%', y: '50%', 'text-anchor': 'middle', 'font-size': 13}, words));
      return;
    }
    const [first, end] = model.range(chosen);
    const {along, diameters, measures, unit} = model;
    const chart =
      (this.chart = new Chart(element, [0, along[end - 1] || 1], 1.1 * measures.max_diameter[chosen],
         `Distance from the end nearer the root (${unit})`, `Diameter (${unit})`));
    const places = Array.from(
      along.subarray(first, end), (distance, i) => [chart.x(distance), chart.y(diameters[first + i])]);
    chart.add('polyline', {points: places.join(' '), class: 'curve'});

    const narrowing = measures.narrowing[chosen];
    if (narrowing >= 10) {
      const x = chart.x(measures.narrowing_distance[chosen]);
      chart.line(x, chart.top, x, chart.bottom, 'guide');
      this.annotate(`narrows by ${fixed(narrowing, 0)}%`, x, chart.bottom - 5);
    }
    this.reading = [];
  }

  /** Text beside x, on the side that has more room. */
  annotate(words, x, y) {
    const isLeft = x > (this.chart.left + this.chart.right) / 2;
    return this.chart.text(words, x + (isLeft ? -5 : 5), y, isLeft ? 'end' : 'start', 'reading');
  }

  /** Marks the point under the mouse, here and in the views. */
  point(clientX) {
    if (!this.chart) return;
    const x = clientX - this.element.getBoundingClientRect().left;
    const [first, end] = this.model.range(this.state.chosen);
    const miss = (point) => Math.abs(this.chart.x(this.model.along[point]) - x);
    let nearest = first;
    for (let point = first; point < end; ++point)
      if (miss(point) < miss(nearest)) nearest = point;
    this.state.pointAt(nearest);
  }

  drawCursor() {
    const {chart, model} = this;
    const {cursor} = this.state;
    if (!chart) return;
    for (const node of this.reading.splice(0)) node.remove();
    if (cursor < 0) return;
    const [distance, diameter] = [model.along[cursor], model.diameters[cursor]];
    const words = `${fixed(diameter, 2)} ${model.unit} wide at ${fixed(distance, 1)} ${model.unit}`;
    this.reading.push(
      chart.add('circle', {cx: chart.x(distance), cy: chart.y(diameter), r: 3.5, class: 'spot'}),
      this.annotate(words, chart.x(distance), chart.top - 4));
  }
}
