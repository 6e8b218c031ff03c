// The index of a cohort: a row for each input, which leads to its report.
'use strict';

function showCohort(cases) {
  const measure = (title, name, decimals, withUnit = false) => ({
    title,
    key: (row) => cases[row][name],
    cell(row) {
      const value = cases[row][name];
      return fixed(value, decimals) + (withUnit && Number.isFinite(value) ? ` ${cases[row].units}` : '');
    },
  });
  const linked = ({status, link}, content) =>
    status === 'done' ? html('a', {href: `./${link}/report.html`}, content) : content;
  const preview = (item) =>
    html('img', {loading: 'lazy', alt: 'Overview', src: `./${item.link}/overview.png`});
  const remark = (item) => (item.error ? [item.error] : item.warnings ?? []).map(sentence).join('. ');

  const columns = [
    {
      title: 'Overview',
      cell: (row) => (cases[row].status === 'done' ? linked(cases[row], preview(cases[row])) : '')
    },
    {
      title: 'Input',
      rising: true,
      key: (row) => cases[row].name,
      cell: (row) => linked(cases[row], html('span', {title: cases[row].input}, cases[row].name)),
    },
    {title: 'Status', key: (row) => cases[row].status, cell: (row) => cases[row].status},
    ...(cases.some((item) => 'avr' in item) ?
          [measure('Quality', 'quality', 2), measure('CRAE (px)', 'crae', 1), measure('CRVE (px)', 'crve', 1), measure('AVR', 'avr', 2)] : []),
    measure('Branches', 'branches', 0),
    measure('Total length', 'total_length', 0, true),
    measure('Mean diameter', 'mean_diameter', 2, true),
    measure('Mean tortuosity', 'mean_tortuosity', 3),
    {
      title: 'Warnings and errors',
      key: (row) => remark(cases[row]),
      cell: (row) => html('div', {class: 'remark'}, remark(cases[row])),
    },
  ];
  new Table(byId('cases'), columns, cases.length, 84);

  const counts = ['done', 'failed', 'pending']
                   .map((status) => [cases.filter((item) => item.status === status).length, status])
                   .filter(([count]) => count > 0);
  byId('tally').textContent = `${cases.length} inputs: ${counts.map((pair) => pair.join(' ')).join(', ')}.`;
}

showCohort(pageData());
