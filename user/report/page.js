// The page of `cgtide report --html`.
'use strict';

const ROWS_SHOWN = 1000;
const AT_ONCE = 25;
const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(5, 19).replace('T', ' ');

function drawOverview() {
  document.title = 'cgtide report';
  add(main, 'h1', 'cgtide report');
  if (report.from) add(main, 'p', `${report.from.slice(0, 19)} to ${report.to.slice(0, 19)}, UTC`);
  if (report.cut_off_lines + report.foreign_lines)
    add(main, 'p', `Lines skipped: ${report.cut_off_lines} cut off, ${report.foreign_lines} foreign`, 'alert');
  tiles([
    ['Workloads', report.segments.reduce((sum, segment) => sum + segment.workloads, 0)],
    ['Nodes', report.nodes],
    ['Events', report.events],
    ['OOM kills', report.oom_kills],
  ]);
}

function drawSegments(resource, title, show) {
  const columns = report.segments[0][resource].map(({ bucket }, index) => [
    bucket === undefined ? 'Larger' : show(bucket),
    (segment) => {
      const { fits, reached } = segment[resource][index];

      return reached ? `${fits} (${reached})` : fits || '';
    },
  ]);

  add(main, 'h3', title);
  table(main, report.segments.slice(0, ROWS_SHOWN), [
    [report.by, (segment) => segment.name, true],
    ['Workloads', (segment) => segment.workloads],
    ...columns,
  ]);
}

// Shows the first of @rows that match the search, and more on request.
const searched = [];

function listOf(parent, rows, draw, atOnce = AT_ONCE) {
  const box = add(parent, 'div');
  const show = (words, count = atOnce) => {
    const found = rows.filter((row) => words.every((word) => row.name.toLowerCase().includes(word)));

    box.replaceChildren();
    if (found.length) draw(box, found.slice(0, count));
    else add(box, 'p', 'None.');
    if (found.length > count)
      add(box, 'button', `Show more of ${found.length}`).addEventListener('click', () => show(words, 4 * count));
  };

  searched.push(show);
  show([]);
}

function drawSearch() {
  const input = add(main, 'input');

  input.type = 'search';
  input.placeholder = 'Search workloads';
  input.addEventListener('input', () => searched.forEach((show) => show(input.value.toLowerCase().split(' '))));
}

const SETTINGS = [
  ['memory_request_bytes', 'Memory request', size],
  ['memory_limit_bytes', 'Memory limit', size],
  ['memory_high_bytes', 'memory.high', size],
  ['cpu_request_cores', 'CPU request', String],
  ['cpu_limit_cores', 'CPU limit', String],
];

function change(row, [field, , show]) {
  const suggested = row.suggested?.[field];

  if (!(field in row.present) && !(field in row.reasons)) return '';
  return `${field in row.present ? show(row.present[field]) : '–'} → ${row.at_least.includes(field) ? '≥ ' : ''}${suggested ? show(suggested) : '?'}`;
}

// For each replica. A request is what a node sets aside, so it counts before the limit does.
function saving(row, fields) {
  const field = fields.find((each) => each in row.present);

  return field && row.suggested?.[field] ? Math.max(row.present[field] - row.suggested[field], 0) : 0;
}

const memorySaving = (row) => saving(row, ['memory_request_bytes', 'memory_limit_bytes']);
const cpuSaving = (row) => saving(row, ['cpu_request_cores']);

function stepsOf(row) {
  const names = ['time', 'memory', 'peak', 'limit', 'kills', 'afterGap', 'cores', 'burst', 'cpuLimit', 'limited'];

  return row.timeline.split(';').filter(Boolean)
    .map((step) => Object.fromEntries(step.split(',').map((value, index) => [names[index], Number(value)])));
}

// A drag over either chart zooms both, and a double click undoes that.
function linkZoom(charts) {
  const zoom = (min, max) => charts.forEach((each) => {
    Object.assign(each.options.scales.x, { min, max });
    each.update();
  });

  for (const each of charts) {
    const at = (event) => each.scales.x.getValueForPixel(event.offsetX);
    let start;

    each.canvas.addEventListener('pointerdown', (event) => (start = event));
    each.canvas.addEventListener('pointerup', (event) => {
      if (start && Math.abs(event.offsetX - start.offsetX) > 8) zoom(...[at(start), at(event)].sort((a, b) => a - b));
      start = undefined;
    });
    each.canvas.addEventListener('dblclick', () => zoom());
  }
}

// A peak may have lasted a moment, so it stands as a stroke, and no line crosses a gap.
function drawTimeline(parent, steps) {
  const at = (step, name) => ({ x: step.time, y: step[name] });
  const lift = (step) => ({ x: step.time, y: null });
  const level = (name, only = () => true) =>
    steps.filter(only).flatMap((step) => (step.afterGap ? [lift(step), at(step, name)] : [at(step, name)]));
  const strokes = (from, to) =>
    steps.filter((step) => step[to] > 1.02 * step[from]).flatMap((step) => [at(step, from), at(step, to), lift(step)]);
  const alone = ({ dataset, dataIndex }) => ([-1, 1].every((side) => (dataset.data[dataIndex + side]?.y ?? null) === null) ? 3 : 0);
  const limit = (name) => line('Limit', COLOURS.other, level(name, (step) => step[name]), { stepped: true, borderDash: [6, 4] });
  const draw = (unit, datasets) => chart(parent, 'line', { datasets: datasets.filter((each) => each.data.length) },
    { type: 'linear', bounds: 'data', ticks: { callback: clock, count: 6 }, tooltip: clock }, unit);

  add(parent, 'p', 'Drag to zoom; double-click to go back.');
  linkZoom([
    draw('MiB', [
      line('OOM kill', COLOURS.limit, steps.filter((step) => step.kills).map((step) => at(step, 'peak')),
        { showLine: false, pointRadius: 7, pointStyle: 'crossRot', borderWidth: 3 }),
      line('Working set', COLOURS.usage, level('memory'), { stepped: true, pointRadius: alone }),
      line('Spike', COLOURS.peak, strokes('memory', 'peak')),
      limit('limit'),
    ]),
    draw('cores', [
      line('CPU', COLOURS.usage, level('cores'), { stepped: true, pointRadius: alone }),
      line('Held back by a limit', COLOURS.limit, steps.some((step) => step.limited > 0.005) ? level('limited') : [], { stepped: true }),
      line('Busiest 100 ms', COLOURS.peak, strokes('cores', 'burst')),
      limit('cpuLimit'),
    ]),
  ]);
}

// Its charts are drawn when it is first opened, as there may be thousands.
function drawWorkload(parent, row, summary, isOpen) {
  const details = add(parent, 'details');
  const draw = () => {
    if (details.children.length > 1) return;
    const cache = ` beside ${size(row.memory_cache_bytes)} of cache, which the advice ${row.covers_cache ? 'covers' : 'leaves out'}`;
    const least = row.flags.includes('peak_cut_off') ? 'at least ' : '';
    add(details, 'p', `It needs ${least}${size(row.memory_needed_bytes)}${row.memory_cache_bytes ? cache : ''}. ` +
      `Seen for ${duration(row.observed_us)}.`);
    table(details, SETTINGS.filter((setting) => change(row, setting)), [
      ['Setting', ([, label]) => label, true],
      ['Present → suggested', (setting) => change(row, setting)],
      ['Because', ([field]) => row.reasons[field], true],
    ]);
    if (row.timeline) drawTimeline(details, stepsOf(row));
  };

  add(details, 'summary', summary);
  details.addEventListener('toggle', draw);
  details.open = isOpen;
  if (isOpen) draw();
}

const flagsOf = (row) => row.flags.join(', ').replaceAll('_', ' ');

// Prometheus gives no findings, so there the advice tells what hurts.
function drawTroubles() {
  const byName = new Map(report.sizing.map((row) => [row.name, row]));
  const named = new Set(report.findings.map((finding) => finding.name));
  const hurt = report.sizing.filter((row) => !named.has(row.name) && (row.at_least.length || row.oom_kills || row.flags.includes('leaks')));

  add(main, 'h2', `Needs action: ${report.finding_count + hurt.length}`);
  listOf(main, [...report.findings, ...hurt], (box, rows) => rows.forEach((row, index) => {
    if (!row.finding) drawWorkload(box, row, `${row.name}: ${flagsOf(row)}`, false);
    else if (byName.has(row.name)) drawWorkload(findingText(box, row), byName.get(row.name), 'Advice and timeline', !index);
    else findingText(box, row);
  }), 10);
}

function drawSavings() {
  const rows = report.sizing.filter((row) => memorySaving(row) || cpuSaving(row));
  // A node has about 4 GiB for each core.
  const worth = (row) => memorySaving(row) + cpuSaving(row) * 4096 * MIB;

  add(main, 'h2', 'Largest savings, for each replica');
  listOf(main, rows.sort((a, b) => worth(b) - worth(a)), (box, shown) => table(box, shown, [
    ['Workload', (row) => row.name, true],
    ['Memory saved', (row) => (memorySaving(row) ? size(memorySaving(row)) : '')],
    ['Cores saved', (row) => (cpuSaving(row) ? cpuSaving(row).toFixed(2) : '')],
    ...SETTINGS.map((setting) => [setting[1], (row) => change(row, setting)]),
  ]), 10);
}

function drawWorkloads() {
  add(main, 'h2', report.sizing_count > report.sizing.length ? `The ${report.sizing.length} largest of ${report.sizing_count} workloads` : 'All workloads');
  listOf(main, report.sizing, (box, rows) => rows.forEach((row) =>
    drawWorkload(box, row, `${row.name}: ${[`peak ${size(row.memory_peak_bytes)}`, flagsOf(row)].filter(Boolean).join(', ')}`, false)));
}

function drawIncidents() {
  const parts = { anon: 'anonymous', shmem: 'shared', file: 'file', kernel: 'kernel' };

  add(main, 'h2', 'OOM kills');
  table(main, report.incidents.slice(0, ROWS_SHOWN), [
    ['Time', (row) => clock(row.time_us / 1e6)],
    ['Where', (row) => [row.name, row.node].filter(Boolean).join(' on '), true],
    ['Victim', (row) => (row.missed ? 'no agent ran' : `${row.comm ?? ''} ${size(row.rss_bytes)}`), true],
    ['Limit', (row) => (row.constraint === 'host' ? 'the host' : size(row.memory_limit_bytes))],
    ['Memory', (row) => Object.keys(parts).filter((part) => row[`memory_${part}_bytes`])
      .map((part) => `${parts[part]} ${size(row[`memory_${part}_bytes`])}`).join(', '), true],
    ['Before', (row) => row.before.slice(-3)
      .map((each) => `${size(each.memory_working_set_bytes)} at −${duration(each.earlier_us)}`).join(', '), true],
  ]);
}

drawOverview();
drawSearch();
drawTroubles();
drawSavings();
drawWorkloads();
if (report.segments.length) {
  add(main, 'h2', `Segments by ${report.by}`);
  add(main, 'p', 'Workloads for which a size is the smallest to hold the true peak, and in brackets those that reached its bucket.');
  drawSegments('memory', 'Memory', size);
  drawSegments('cpu', 'CPU, in cores', String);
}
if (report.incidents.length) drawIncidents();
