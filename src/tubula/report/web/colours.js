// Colours for a measure or for the labels, and their legend.
'use strict';

const CHOSEN_COLOUR = [255, 92, 168];
const GREY = [160, 160, 160];

/** It lightens steadily, so it reads in grey and without red-green vision, and it stands out on a fundus. */
const RAMP = [[104, 88, 226], [46, 144, 232], [28, 196, 178], [142, 222, 72], [255, 236, 64]];

const cssColour = (colour) => `rgb(${colour.map(Math.round)})`;

function rampAt(share) {
  const place = share * (RAMP.length - 1);
  const [from, to] = RAMP.slice(Math.floor(place));
  return from.map((value, channel) => value + (to[channel] - value) * (place % 1));
}

class ColourScale {
  static LEVELS = 64;
  /** The level after the last is grey, for what is unknown. */
  static PALETTE = [...Array(this.LEVELS).keys()].map((level) => rampAt(level / this.LEVELS)).concat([GREY]);

  /** `measure` is 'diameter', which varies along a branch, or 'tortuosity'. */
  constructor(model, measure) {
    const {tortuosity} = model.measures;
    const values = measure === 'diameter' ? model.diameters :
                                            Float32Array.from(model.branchOf, (branch) => tortuosity[branch]);
    if (measure === 'diameter') {
      // Most of a tree is thin, so equal ratios get equal steps.
      const least = Math.max(quantile(values, 0.01) ?? 1, model.voxel / 10);
      const ratio = Math.max((quantile(values, 0.995) ?? 1) / least, 1.5);
      this.title = `Diameter (${model.unit})`;
      this.valueAt = (share) => least * ratio ** share;
      this.shareOf = (value) => Math.log(value / least) / Math.log(ratio);
    } else {
      const span = 0.2 * Math.max(1, Math.ceil(((quantile(values, 0.95) ?? 1) - 1) / 0.2));
      this.title = `Tortuosity (length over chord${tortuosity.some(Number.isNaN) ? '; rings are grey' : ''})`;
      this.valueAt = (share) => 1 + span * share;
      this.shareOf = (value) => (value - 1) / span;
    }
    this.palette = ColourScale.PALETTE;
    /** For each point, its place in the palette. */
    this.levels = Uint8Array.from(values, (value) => this.levelOf(value));
  }

  levelOf(value) {
    const {LEVELS} = ColourScale;
    return Number.isNaN(value) ? LEVELS : clamp(Math.floor(this.shareOf(value) * LEVELS), 0, LEVELS - 1);
  }

  showLegend(legend) {
    const tick = (share) => {
      const value = this.valueAt(share);
      const label = (share === 1 ? '≥ ' : '') + value.toFixed(this.valueAt(0) < 1.5 ? 2 : 1);
      return html('span', {style: `left: ${100 * share}%`}, label);
    };
    legend.replaceChildren(html('div', {}, this.title),
      html('div', {class: 'ramp', style: `background: linear-gradient(to right, ${RAMP.map(cssColour)})`}),
      html('div', {class: 'ticks'}, ...[0, 0.25, 0.5, 0.75, 1].map(tick)));
  }
}

const swatch = (colour) => html('i', {class: 'swatch', style: `background: ${cssColour(colour)}`});

/** Stands in for a `ColourScale`. */
class LabelColours {
  /** A map of instances has thousands. */
  static MOST_LISTED = 200;

  constructor(model) {
    const {groups, measures, branchOf} = model;
    Object.assign(this, {title: 'Labels', groups, hasPlain: measures.group.includes(-1)});
    const colours = new Map([GREY, ...groups.map(({colour}) => colour)].map((rgb) => [String(rgb), rgb]));
    this.palette = [...colours.values()];
    const levels = groups.map(({colour}) => [...colours.keys()].indexOf(String(colour)));
    this.levels = Uint8Array.from(branchOf, (branch) => levels[measures.group[branch]] ?? 0);
  }

  showLegend(legend) {
    const entry = (colour, words) => html('li', {}, swatch(colour), html('bdi', {}, words));
    const listed = this.groups.slice(0, LabelColours.MOST_LISTED);
    const more = this.groups.length - listed.length;
    legend.replaceChildren(html('ul', {'aria-label': this.title},
      ...listed.map(({label, name, colour}) => entry(colour, name || `label ${label}`)),
      ...(more > 0 ? [html('li', {}, `and ${more} more`)] : []),
      ...(this.hasPlain ? [entry(GREY, 'no label')] : [])));
  }
}
