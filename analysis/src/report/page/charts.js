// The three charts. Each series is one path, so their cost hardly grows with the model.

const MARGIN = { left: 52, right: 12, top: 10, bottom: 22 };
const SIDE_CHART_WIDTH = 346;

function extent(values) {
  const known = values.filter(Number.isFinite);
  return known.length ? [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))] : [0, 1];
}

// About four round values from `low` to `high`.
function ticks(low, high) {
  const rough = (high - low) / 5;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  const first = Math.ceil(low / step);
  return [0, 1, 2, 3, 4, 5].map((i) => (first + i) * step).filter((tick) => tick <= high);
}

// An empty chart with axes, and its two scales.
function frame({ label, width, height, xs: [x0, x1], ys: [y0, y1], xTick, yTick, left = MARGIN.left }) {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (value) => left + ((value - x0) / (x1 - x0)) * (right - left);
  const y = (value) => bottom - ((Math.min(Math.max(value, y0), y1) - y0) / (y1 - y0)) * (bottom - MARGIN.top);
  const chart = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  for (const tick of yTick ? ticks(y0, y1) : []) {
    chart.append(path("grid", [`M${left} ${y(tick)}H${right}`]));
    chart.append(svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, yTick(tick)));
  }
  for (const tick of ticks(x0, x1)) {
    chart.append(svg("text", { x: x(tick), y: height - 6, "text-anchor": "middle" }, xTick(tick)));
  }
  return { chart, x, y, bottom };
}

const path = (name, commands) => svg("path", { class: name, d: commands.join("") });
const polyline = (name, points) => path(name, points.map(([x, y], i) => `${i ? "L" : "M"}${x} ${y}`));
const wholeNumber = (value) => (Number.isInteger(value) ? String(value) : "");

const SHAPES = {
  good: (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  inherited: (x, y, r) => `M${x - r - 1} ${y - r}h${2 * r + 2}l${-r - 1} ${2 * r + 1}z`,
  bad: (x, y) => `M${x} ${y - 7}l7 7-7 7-7-7z`,
};

// Returns the chart, and a function that moves its cursor to a row.
function sqnrChart(width, choose) {
  const compared = rows.filter((row) => row.sqnr_db !== null);
  const [low, high] = extent(compared.flatMap((row) => [row.sqnr_db, row.floor_db]));
  // A tensor that is all but exact would flatten the rest.
  const ys = [Math.max(Math.min(low - 3, 0), -60), Math.min(Math.max(high, 10), 120) + 5];
  const { chart, x, y, bottom } = frame({
    label: "SQNR of each compared layer; the table has the figures",
    width, height: 170, xs: [0.5, rows.length + 0.5], ys, xTick: wholeNumber, yTick: (db) => `${db} dB`,
  });
  const at = (row, db = row.sqnr_db) => [x(row.index + 1), y(Number.isNaN(db) ? -Infinity : db)];
  const cursor = path("cursor", []);
  const floors = compared.filter((row) => row.floor_db !== null).map((row) => at(row, row.floor_db));
  chart.append(cursor, polyline("limit", floors), polyline("line", compared.map((row) => at(row))));
  const radius = compared.length > 200 ? 1.5 : 4;
  for (const [status, shape] of Object.entries(SHAPES)) {
    chart.append(path(status, compared.filter((row) => row.status === status).map((row) => shape(...at(row), radius))));
  }
  const nearest = (event) => {
    const box = chart.getBoundingClientRect();
    const distance = (row) => Math.abs(x(row.index + 1) - ((event.clientX - box.left) * width) / box.width);
    return compared.reduce((best, row) => (distance(row) < distance(best) ? row : best));
  };
  const hint = chart.appendChild(svg("title", {}));
  chart.onclick = (event) => choose(nearest(event));
  chart.onmousemove = (event) => {
    const row = nearest(event);
    hint.textContent = inert(`${row.name}: ${decibels(row.sqnr_db)}`);
  };
  return { chart, mark: (row) => cursor.setAttribute("d", `M${x(row.index + 1)} ${MARGIN.top}V${bottom}`) };
}

function histogramChart({ low, high, reference, device, representable }) {
  const [from, to] = extent([low, high, ...(representable ?? [])]);
  const pad = 0.03 * (to - from) || 1;
  const [, tallest] = extent([1, ...reference, ...device]);
  const { chart, x, y, bottom } = frame({
    label: "Histograms of the reference and the device",
    width: SIDE_CHART_WIDTH, height: 160, left: MARGIN.right,
    xs: [from - pad, to + pad], ys: [0, Math.log1p(tallest)], xTick: significant,
  });
  const steps = (counts) => [
    `M${x(low)} ${bottom}`,
    ...counts.map((count, i) => `V${y(Math.log1p(count))}H${x(low + ((i + 1) * (high - low)) / counts.length)}`),
    `V${bottom}`,
  ];
  chart.append(path("reference", steps(reference)), path("device", steps(device)));
  const key = html("p", { class: "key" }, html("span", {}, "▇ reference"));
  key.append(html("span", { class: "device" }, "━ device"), html("span", {}, "log counts"));
  if (representable) {
    const outside = [[from - pad, representable[0]], [representable[1], to + pad]];
    chart.append(path("outside", outside.map(([a, b]) => `M${x(a)} ${MARGIN.top}H${x(b)}V${bottom}H${x(a)}z`)));
    chart.append(path("limit", representable.map((end) => `M${x(end)} ${MARGIN.top}V${bottom}`)));
    key.append(html("span", {}, `┆ representable: ${representable.map(significant).join(" to ")}`));
  }
  return [chart, key];
}

function latencyChart({ graph, micros, warmup }) {
  const steady = micros.slice(warmup < micros.length ? warmup : 0).sort((a, b) => a - b);
  const median = (steady[(steady.length - 1) >> 1] + steady[steady.length >> 1]) / 2;
  const summary = `median ${duration(median)}, from ${duration(steady[0])} to ${duration(steady.at(-1))}`;
  const { chart, x, y } = frame({
    label: `Latency of each run: ${summary}`,
    width: SIDE_CHART_WIDTH, height: 110,
    xs: [0.5, micros.length + 0.5], ys: [0, 1.1 * extent(micros)[1] || 1], xTick: wholeNumber, yTick: duration,
  });
  const points = micros.map((value, run) => [x(run + 1), y(value)]);
  const dots = points.map((point) => SHAPES.good(...point, micros.length > 60 ? 1.2 : 3));
  chart.append(polyline("line", points), path("warmup", dots.slice(0, warmup)), path("run", dots.slice(warmup)));
  const notes = [data.latencies.length > 1 && graph, summary, warmup > 0 && "○ warm-up"].filter(Boolean);
  return [chart, html("p", { class: "key" }, ...notes.map((note) => html("span", {}, note)))];
}
