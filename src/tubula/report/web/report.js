// Builds the report, and keeps its parts in step.
'use strict';

/** Only those that some branch has a value for. */
function labelColumns(model) {
  const label = (branch) => model.groupOf(branch)?.label;
  const name = (branch) => model.groupOf(branch)?.name || null;
  return [
    model.groups.some((group) => group.label !== null) &&
      {title: 'Label', rising: true, key: label, cell: (branch) => String(label(branch) ?? '–')},
    model.groups.some((group) => group.name) && {
      title: 'Name',
      rising: true,
      key: name,
      cell: (branch) => html('bdi', {title: name(branch) ?? ''}, name(branch) ?? '–'),
    },
  ].filter(Boolean);
}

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
    ...labelColumns(model),
    column('length', 'Length', unit, 1, 'Along the centerline'),
    column('mean_diameter', 'Mean ⌀', unit, 2, 'Diameter, averaged along the length'),
    column('min_diameter', 'Min ⌀', unit, 2, 'Least diameter'),
    column('max_diameter', 'Max ⌀', unit, 2, 'Greatest diameter'),
    ...(model.measures.wall_thickness ? [column('wall_thickness', 'Wall', unit, 2, 'Mean thickness')] : []),
    column('tortuosity', 'Tortuosity', '', 2, 'Length over the distance between the ends'),
    column('narrowing', 'Narrowing', '%', 0, 'The share of the diameter that is lost at the tightest place'),
    {...column('generation', 'Gen.', '', 0, 'Generation: junctions on the way from the root'), rising: true},
  ];
  const table = new Table(byId('branches'), columns, model.count, 24);
  table.headers.forEach((header, index) => (header.dataset.title = columns[index].title));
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
  const state = {chosen: -1, finding: -1, cursor: -1, overlay: true, showsDoubtful: false};
  showFacts(data);
  const views = makeViews(data.pictures, model, state);
  const table = makeBranchTable(model, state);
  const panel = new BranchPanel(model, state);
  const findings = new FindingList(model, state);
  const findingPanel = new FindingPanel(model, state);
  const histograms = model.count > 0 ? makeHistograms(byId('histograms'), model, state) : [];
  const redraw = (parts) => parts.forEach((part) => part.redraw());

  state.choose = (branch, finding = -1) => {
    Object.assign(state, {chosen: branch, finding, cursor: -1});
    // A finding takes the place of the table and the profile.
    byId('finding').hidden = finding < 0;
    byId('list').hidden = byId('chosen').hidden = finding >= 0;
    table.choose(branch);
    findings.choose(finding);
    redraw([panel, findingPanel, ...histograms, ...views]);
  };
  state.chooseFinding = (index) => state.choose(model.findings[index].branch, index);
  state.showDoubtful = (isShown) => {
    state.showsDoubtful = isShown;
    redraw(views);
  };
  state.pointAt = (point) => {
    if (point === state.cursor) return;
    state.cursor = point;
    panel.drawCursor();
    redraw(views);
  };
  const readControls = () => {
    const measure = byId('colour').value;
    state.colours = measure === 'label' ? new LabelColours(model) : new ColourScale(model, measure);
    state.overlay = byId('overlay').checked;
    if (model.count > 0) state.colours.showLegend(byId('legend'));
    redraw(views);
  };
  const zoomToChosen = () => state.chosen >= 0 && views.forEach((view) => view.zoomToChosen());

  if (model.groups.length > 0) {
    byId('colour').prepend(html('option', {value: 'label'}, 'label'));
    byId('colour').value = 'label';
  }
  byId('colour').addEventListener('change', readControls);
  byId('overlay').addEventListener('change', readControls);
  byId('reset').addEventListener('click', () => views.forEach((view) => view.reset()));
  for (const id of ['focus', 'focus-finding']) byId(id).addEventListener('click', zoomToChosen);
  for (const target of [table.body, byId('view'), ...findings.buttons])
    target.addEventListener('dblclick', zoomToChosen);
  document.addEventListener('keydown', (event) => event.key === 'Escape' && state.choose(-1));
  readControls();
  panel.redraw();
}

showReport(pageData());
