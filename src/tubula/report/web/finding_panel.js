// The chosen finding: its vessel laid out straight, over the diameter profile, on one axis.
'use strict';

/** The stretches over which `values` are known, each as a list of [distance, value]. */
function knownRuns(distances, values) {
  const runs = [[]];
  values.forEach(
    (value, i) => (Number.isNaN(value) ? runs.push([]) : runs.at(-1).push([distances[i], value])));
  return runs.filter((run) => run.length > 1);
}

class FindingPanel {
  /** What the profile needs below the strips. */
  static PROFILE_HEIGHT = 135;
  static GAP = 4;

  constructor(model, state) {
    Object.assign(this, {model, state, element: byId('straightened')});
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  redraw() {
    const {model, state} = this;
    const finding = model.findings[state.finding];
    if (!finding) return;
    byId('finding-title').textContent = findingTitle(finding, model.unit);
    byId('finding-branch')
      .replaceChildren(
        'on', button(model.describeBranch(finding.branch), () => state.choose(finding.branch)));
    byId('finding-remarks').textContent = `${findingSizes(finding, model.unit)} ${this.source(finding)}`;
    this.draw(finding);
  }

  source({picture}) {
    if (!picture) return 'The vessel is drawn from its diameters, and not cut from the image.';
    const planes = this.model.summary.dimension === 3 ? ', in two planes at right angles' : '';
    const [black, white] = picture.window.map(brief);
    return `Straightened${planes}, from ${black} (black) to ${white}. The dots are the measured wall.`;
  }

  draw(finding) {
    const {PROFILE_HEIGHT, GAP} = FindingPanel;
    const {element, model} = this;
    const {size: [length, width], place: [along], picture} = finding;
    const [distances, diameters, least, greatest] = finding.profile.map(unpackFloats);
    const offsets = distances.map((distance) => distance - along);
    const planes = picture && model.summary.dimension === 3 ? 2 : 1;
    // The strips keep their proportions, so a low panel has a narrow chart.
    const room = [element.clientWidth - Chart.LEFT - Chart.RIGHT, element.clientHeight - PROFILE_HEIGHT];
    const scale = Math.max(Math.min(room[0] / length, (room[1] / planes - GAP) / width), 100 / length);
    const pitch = scale * width + GAP;
    const widest = [...diameters, ...greatest].reduce((most, value) => (value > most ? value : most), 0);
    const chart = new Chart(element, [-along, length - along],
      1.05 * Math.max(widest, finding.reference, finding.diameter),
      `Distance from the finding, away from the root (${model.unit})`, `Diameter (${model.unit})`,
      {top: planes * pitch + 18, right: Chart.LEFT + scale * length});

    const runs = knownRuns(offsets, diameters);
    for (let plane = 0; plane < planes; ++plane) {
      // Inside, lengths are the vessel's own, with the finding and the axis at 0.
      const strip = chart.add('svg', {
        class: 'strip',
        x: chart.left,
        y: plane * pitch,
        width: scale * length,
        height: scale * width,
        viewBox: `${- along} ${- width / 2} ${length} ${width}`
      });
      strip.append(svg('rect', {x: -along, y: -width / 2, width: length, height: width}),
        ...(picture ? this.cutFromImage(finding, runs, plane) : this.drawnFromDiameters(finding, runs)));
    }
    this.drawProfile(chart, finding, runs, [least, greatest].map((values) => knownRuns(offsets, values)));
  }

  cutFromImage({picture, place: [along], size: [, width]}, runs, plane) {
    const [wide, high] = picture.pixels.map((count) => count * picture.step);
    const box = {x: -along - picture.step / 2, y: -width / 2 - plane * width, width: wide, height: high};
    const wall = (run, side) => svg('polyline',
      {class: 'wall', points: run.map(([offset, diameter]) => [offset, side * diameter]).join(' ')});
    return [
      svg('image', {...box, href: picture.source, preserveAspectRatio: 'none'}),
      ...runs.flatMap((run) => [wall(run, -0.5), wall(run, 0.5)])
    ];
  }

  drawnFromDiameters(finding, runs) {
    const side = (run, share) => run.map(([offset, diameter]) => [offset, share * diameter]);
    const shapes =
      runs.map((run) => svg('polygon',
                 {class: 'lumen', points: [...side(run, -0.5), ...side(run, 0.5).reverse()].join(' ')}));
    if (!isSac(finding)) return shapes;
    const {diameter, height, neck, place: [, across]} = finding;
    const stalk = {x: -neck / 2, y: Math.min(-across, 0), width: neck, height: Math.abs(across)};
    return [
      ...shapes, svg('rect', {...stalk, class: 'lumen'}),
      svg('ellipse', {cy: -across, rx: diameter / 2, ry: height / 2, class: 'lumen'})
    ];
  }

  drawProfile(chart, finding, runs, [least, greatest]) {
    const places = (run) => run.map(([offset, value]) => [chart.x(offset), chart.y(value)]).join(' ');
    const [from, to] =
      [-0.5, 0.5].map((share) => clamp(chart.x(share * finding.length), chart.left, chart.right));
    const fill = FINDING_COLOURS[finding.kind];
    chart.add('rect',
      {x: from, y: chart.top, width: to - from, height: chart.bottom - chart.top, fill, class: 'extent'});
    for (const run of [...least, ...greatest]) chart.add('polyline', {points: places(run), class: 'widths'});
    chart.line(chart.left, chart.y(finding.reference), chart.right, chart.y(finding.reference), 'reference');
    for (const run of runs) chart.add('polyline', {points: places(run), class: 'curve'});
    chart.add('circle', {cx: chart.x(0), cy: chart.y(finding.diameter), r: 3.5, fill});

    const entries = [['curve', 'by area'], ['widths', 'least, greatest'], ['reference', 'reference']];
    let x = chart.left;
    for (const [kind, words] of entries.filter(([kind]) => kind !== 'widths' || least.length > 0)) {
      chart.line(x, chart.top - 10, x + 14, chart.top - 10, kind);
      x += 30 + chart.text(words, x + 18, chart.top - 6, 'start').getComputedTextLength();
    }
  }
}
