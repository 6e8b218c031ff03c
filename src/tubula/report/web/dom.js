// Making elements and formatting numbers. Text always becomes a text node, so no name is ever read as markup.
'use strict';

const byId = (id) => document.getElementById(id);
const pageData = () => JSON.parse(byId('data').textContent);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function button(label, action, attributes = {}) {
  const node = html('button', {type: 'button', ...attributes}, label);
  node.addEventListener('click', action);
  return node;
}

/** With a dash for what is unknown. Narrow spaces group thousands, since some read a comma as a point. */
function fixed(value, decimals) {
  if (!Number.isFinite(value)) return '–';
  return value.toFixed(decimals).replace(/^\d{5,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, '\u202f'));
}

/** At most three significant digits after the point. */
function brief(value) {
  return Math.abs(value) < 1000 && value !== null ? String(Number(value.toPrecision(3))) : fixed(value, 0);
}

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The least of 1, 2, 5, 10, 20, ... that is not below `value`. */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= value * (1 - 1e-9));
}
