// Builds the report, and keeps its parts in step.
'use strict';

function makeBranchTable(model, state) {
  const column = (name, title, unit, decimals, help) => ({
    title,
    unit,
    help,
    key: (branch) => model.measures[name][branch],
    cell: (branch) => fixed(model.measures[name][branch], decimals),
  });
  const {unit} = model;
  const columns = [
    {title: 'Branch', rising: true, key: (branch) => branch, cell: String, help: 'Its id in branches.csv'},
    column('length', 'Length', unit, 1, 'Along the centerline'),
    column('mean_diameter', 'Mean ⌀', unit, 2, 'Diameter, averaged along the length'),
    column('min_diameter', 'Min ⌀', unit, 2, 'Least diameter'),
    column('max_diameter', 'Max ⌀', unit, 2, 'Greatest diameter'),
    column('tortuosity', 'Tortuosity', '', 2, 'Length over the distance between the ends'),
    column('narrowing', 'Narrowing', '%', 0, 'The share of the diameter that is lost at the tightest place'),
    {...column('generation', 'Gen.', '', 0, 'Generation: junctions on the way from the root'), rising: true},
  ];
  const table = new Table(byId('branches'), columns, model.count, 24);
  table.body.addEventListener('click', (event) => {
    const line = event.target.closest('tr');
    if (line) state.choose(Number(line.dataset.row));
  });
  table.scroller.addEventListener('keydown', (event) => {
    const steps = {ArrowUp: -1, ArrowDown: 1}[event.key];
    if (!steps) return;
    event.preventDefault();
    state.choose(table.neighbour(steps));
  });
  return table;
}

/** The main view comes first. */
function makeViews(pictures, model, state) {
  const isFlat = model.summary.dimension === 2;
  byId('projections').hidden = isFlat || pictures.length === 0;
  if (isFlat && pictures.length > 0) {
    byId('sides').replaceWith(byId('overlay-switch'));
    byId('hint').textContent = 'Drag to move, scroll to zoom, click to choose a branch.';
    return [new PictureView(byId('view'), model, state, pictures[0], true)];
  }
  const tree = new TreeView(byId('view'), model, state);
  byId('hint').textContent = 'Drag to turn, shift-drag to move, scroll to zoom, click to choose. ' +
    'The tubes are drawn from the measured diameters.';
  for (const side of model.isAnatomical ? Object.keys(SIDES) : [])
    byId('sides').append(
      button(side[0], () => tree.lookFrom(side), {title: `${side} view`, 'aria-label': `${side} view`}));

  const captions = model.isAnatomical ? ['Axial', 'Coronal', 'Sagittal'] : ['Along z', 'Along y', 'Along x'];
  return [tree].concat(pictures.map((picture, index) => {
    const canvas = html('canvas', {tabindex: 0, role: 'img'});
    byId('mips').append(
      html('figure', {}, html('figcaption', {}, captions[index]), html('div', {class: 'stage'}, canvas)));
    return new PictureView(canvas, model, state, picture, false);
  }));
}

function showReport(data) {
  const model = new Model(data);
  const state = {chosen: -1, cursor: -1, overlay: true};
  showFacts(data.title, data.summary);
  const views = makeViews(data.pictures, model, state);
  const table = makeBranchTable(model, state);
  const panel = new BranchPanel(model, state);
  const histograms = model.count > 0 ? makeHistograms(byId('histograms'), model, state) : [];
  const redraw = (parts) => parts.forEach((part) => part.redraw());

  state.choose = (branch) => {
    Object.assign(state, {chosen: branch, cursor: -1});
    table.choose(branch);
    redraw([panel, ...histograms, ...views]);
  };
  state.pointAt = (point) => {
    if (point === state.cursor) return;
    state.cursor = point;
    panel.drawCursor();
    redraw(views);
  };
  const readControls = () => {
    Object.assign(
      state, {colours: new ColourScale(model, byId('colour').value), overlay: byId('overlay').checked});
    if (model.count > 0) state.colours.showLegend(byId('legend'));
    redraw(views);
  };
  const zoomToChosen = () => state.chosen >= 0 && views.forEach((view) => view.zoomTo(state.chosen));

  byId('colour').addEventListener('change', readControls);
  byId('overlay').addEventListener('change', readControls);
  byId('reset').addEventListener('click', () => views.forEach((view) => view.reset()));
  byId('focus').addEventListener('click', zoomToChosen);
  for (const target of [table.body, byId('view')]) target.addEventListener('dblclick', zoomToChosen);
  document.addEventListener('keydown', (event) => event.key === 'Escape' && state.choose(-1));
  readControls();
  panel.redraw();
}

showReport(pageData());
