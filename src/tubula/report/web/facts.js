// The parts of the report that are plain text: title, warnings, totals, settings and version.
'use strict';

function showPairs(list, pairs) {
  list.replaceChildren(
    ...pairs.map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value))));
}

function describeSetting(value) {
  if (value === null || value.length === 0) return 'none';
  if (Array.isArray(value)) return value.map(describeSetting).join(Array.isArray(value[0]) ? '; ' : ', ');
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return typeof value === 'number' ? String(Number(value.toPrecision(4))) : String(value);
}

/** What the projections show. */
function projected(settings) {
  if (settings?.preset === 'airway') return 'The darkest values in a slab that follows the airways';
  const source = settings?.preset === 'liver' ? ' of the liver, with its background taken away' :
    settings?.dark                            ? ' of the inverted image' :
                                                '';
  return `Maximum-intensity projections${source}`;
}

function showFacts({title, summary, findings}) {
  if (title) {
    byId('title').textContent = title;
    document.title = `${title} – Tubula report`;
  }
  byId('projected').textContent = projected(summary.settings);
  byId('warnings').hidden = summary.warnings.length === 0;
  byId('warnings').append(...summary.warnings.map((warning) => html('li', {}, `${sentence(warning)}.`)));

  const unit = summary.units;
  const isFlat = summary.dimension === 2;
  const quantity = (value, decimals, suffix) => fixed(value, decimals) + (value === null ? '' : ` ${suffix}`);
  const space = (value) => !isFlat && unit === 'mm' ? quantity(value / 1000, value < 1e4 ? 2 : 1, 'ml') :
                                                      quantity(value, 0, unit + (isFlat ? '²' : '³'));
  const density = quantity(summary.density === null ? null : 100 * summary.density, 2, '%');

  const {retina} = summary;
  const calibre = (name) => retina[`${name}_um`] === null ? quantity(retina[name], 1, 'px') : quantity(retina[`${name}_um`], 0, 'µm');
  const retinal = !retina ? [] : [
    ['Eye', retina.eye ?? 'unknown'],
    ['Quality', fixed(retina.quality, 2)],
    ['CRAE', calibre('crae')],
    ['CRVE', calibre('crve')],
    ['AVR', fixed(retina.avr, 2)],
  ];

  const {liver, lung, airway} = summary;
  const organ = [
    liver && ['Liver', space(liver.volume)],
    lung && ['Lungs', space(lung.volume)],
    lung && ['BV5 / TBV', fixed(lung.bv5 / lung.tbv, 3)],
    airway && ['Pi10', quantity(airway.pi10, 2, unit)],
  ].filter(Boolean);

  showPairs(byId('totals'), [
    ...retinal,
    ...organ,
    ['Branches', fixed(summary.branches, 0)],
    ['Junctions', fixed(summary.junctions, 0)],
    ['Separate trees', fixed(summary.components, 0)],
    ['Total length', quantity(summary.total_length, 0, unit)],
    ['Mean diameter', quantity(summary.mean_diameter, 2, unit)],
    ['Mean tortuosity', fixed(summary.mean_tortuosity, 3)],
    isFlat ? ['Density', density] : ['Volume', space(summary.total_volume)],
    ['Confident findings', fixed(findings.filter((finding) => finding.confident).length, 0)],
  ]);
  showPairs(byId('facts'), [
    ['Size', `${summary.size.join(' × ')} ${isFlat ? 'pixels' : 'voxels'}`],
    [
      'Spacing',
      unit === 'mm' ? `${summary.spacing.map(brief).join(' × ')} mm` : 'unknown; lengths are in pixels'
    ],
    ['Blur allowed for', `${brief(summary.blur)} ${unit}`],
    [isFlat ? 'Area examined' : 'Volume examined', space(summary.examined)],
    isFlat ? ['Crossings', fixed(summary.crossings, 0)] : ['Density', density],
    ['Ends', fixed(summary.ends, 0)],
    ['Loops', fixed(summary.loops, 0)],
    ['Fractal dimension', fixed(summary.fractal_dimension, 2)],
  ]);
  const settings = Object.entries(summary.settings ?? {});
  const labels = {within: 'Within a mask', dark: 'Dark vessels', sigmas: `Sigmas (${unit})`};
  showPairs(byId('settings'), [
    ['Tubula', summary.tubula],
    ['Device', summary.device],
    ...settings.map(
      ([name, value]) => [labels[name] ?? sentence(name.replaceAll('_', ' ')), describeSetting(value)]),
    ...(settings.length === 0 ? [['Settings', 'none']] : []),
  ]);
}
