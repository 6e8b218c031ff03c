// The findings, in words and as a list.
'use strict';

const FINDING_COLOURS = {
  stenosis: '#ffb02e',
  aneurysm: '#5fe0ff'
};

const isSac = (finding) => finding.neck !== null;

/** Such as "Stenosis of 62%". */
function findingTitle(finding, unit) {
  const {kind, diameter, reference} = finding;
  if (kind !== 'stenosis') return `${isSac(finding) ? 'Sac' : 'Aneurysm'} of ${fixed(diameter, 1)} ${unit}`;
  return diameter === 0 ? 'Stenosis with a gap' :
                          `Stenosis of ${fixed(100 * (1 - diameter / reference), 0)}%`;
}

function findingSizes(finding, unit) {
  const size = (value) => `${brief(value)} ${unit}`;
  if (isSac(finding))
    return `Neck ${size(finding.neck)}, height ${size(finding.height)}, on a vessel of ${
      size(finding.reference)}.`;
  if (finding.diameter === 0)
    return `No lumen over ${size(finding.length)}, in a vessel of ${size(finding.reference)}.`;
  return `${size(finding.diameter)} wide in place of ${size(finding.reference)}, over ${
    size(finding.length)}.`;
}

/** The confident findings, and under them the doubtful ones, folded away. */
class FindingList {
  constructor(model, state) {
    const {findings, unit} = model;
    this.fold = byId('doubtful');
    this.buttons = findings.map((finding, index) => {
      const control = button('', () => state.chooseFinding(index));
      control.append(html('i', {class: 'ring', style: `color: ${FINDING_COLOURS[finding.kind]}`}),
        html('span', {}, findingTitle(finding, unit)), html('span', {}, model.describeBranch(finding.branch)),
        html('span', {}, `confidence ${fixed(finding.confidence, 2)}`));
      (finding.confident ? byId('confident') : this.fold).append(control);
      return control;
    });
    const doubtful = findings.filter((finding) => !finding.confident).length;
    byId('findings').hidden = findings.length === 0;
    byId('findings-title').textContent = `Findings: ${findings.length - doubtful || 'none'} confident`;
    this.fold.hidden = doubtful === 0;
    this.fold.querySelector('summary').textContent = `${doubtful} doubtful`;
    this.fold.addEventListener('toggle', () => state.showDoubtful(this.fold.open));
    byId('findings').addEventListener('keydown', (event) => {
      const steps = {ArrowUp: -1, ArrowDown: 1}[event.key];
      if (!steps) return;
      event.preventDefault();
      const listed = findings.length - (this.fold.open ? 0 : doubtful);
      if (listed === 0) return;
      state.chooseFinding(clamp(state.finding + steps, 0, listed - 1));
      this.buttons[state.finding].focus();
    });
  }

  /** Marks a finding, or none for -1, and brings it into sight without moving the page. */
  choose(index) {
    this.marked?.removeAttribute('aria-current');
    this.marked = this.buttons[index];
    if (!this.marked) return;
    this.marked.setAttribute('aria-current', true);
    const scroller = byId('finding-list');
    const [row, list] = [this.marked, scroller].map((node) => node.getBoundingClientRect());
    scroller.scrollTop += Math.min(row.top - list.top, 0) + Math.max(row.bottom - list.bottom, 0);
  }
}
