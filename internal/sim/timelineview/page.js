/**
 * Times are in milliseconds. The shapes are those of write.go.
 * @typedef {{stage: string, lane: string, at: number}} Stop
 * @typedef {{s: number, e: number, t?: string, bad?: boolean, v?: number, stops?: Stop[],
 *   press?: boolean, unsent?: boolean, latency?: number}} Item
 * @typedef {{name: string, capacity: number, lanes: Record<string, Item[]>, figures: string[][] | null,
 *   kept: Record<string, number[]>}} Client
 * @typedef {{entries: {client: number, item: Item}[], count: number}} List
 * @typedef {Item & {client: number, about?: Item, outage?: Item}} Failure
 * @typedef {(item: Item, top: number, room: number) => void} Painter
 */

const GUTTER = 112, AXIS = 26, LANE = 38, PAD = 6;
const SHORTEST_VIEW = 2;
const STAGE_COLOURS = ["#0072b2", "#e69f00", "#cc79a7", "#009e73", "#56b4e9", "#d55e00"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const clientMenu = /** @type {HTMLSelectElement} */ (byId("client"));
/** @type {{duration: number, clients: Client[], failures: Failure[], slowest: List, unseen: List, outages: List}} */
const run = JSON.parse(byId("run").textContent ?? "");

/** @type {[string, Painter][]} */
const lanes = [
  ["Client", remark], ["Session", remark], ["Input", pin], ["Packets up", slant], ["Windows", bar], ["Steps", bar],
  ["Playout queue", level], ["Frames played", tick], ["Packets down", slant], ["Frames shown", tick], ["No picture", outage],
];

/** @type {Client} */
let client = { name: "", capacity: 0, lanes: {}, figures: null, kept: {} };
/** @type {Item | undefined} */
let followed;
/** Where the labels in each of a lane's two rows end. */
let rowEnds = [0, 0];
let view = { start: 0, length: run.duration };
/** @type {Record<string, string>} */
const colour = {};

const inputs = () => client.lanes.Input ?? [];
const scale = () => (canvas.clientWidth - GUTTER) / view.length;
/** @param {number} time */
const xOf = (time) => GUTTER + (time - view.start) * scale();
/** @param {number} x */
const timeOf = (x) => view.start + (x - GUTTER) / scale();
/** @param {string} lane */
const middleOf = (lane) => AXIS + LANE * (lanes.findIndex(([name]) => name === lane) + 0.5);
/** @param {number} time */
const seconds = (time) => `${(time / 1000).toFixed(3)} s`;
/** @param {number} length */
const millis = (length) => `${Number(length.toFixed(length < 100 ? 1 : 0))} ms`;
/** @param {Item} item */
const shade = (item) => (item.bad ? colour.bad : (item.v ?? 0) % 2 ? colour.odd : colour.even);

/** @type {(text: string, x: number, y: number, room: number) => void} */
function label(text, x, y, room) {
  pen.fillStyle = colour.ink;
  const fitting = room > 20 && [text, text.split(":")[0]].find((form) => pen.measureText(form).width < room);
  if (fitting) pen.fillText(fitting, x, y);
}

/** @type {(ink: string, width: number, ...points: [number, number][]) => void} */
function line(ink, width, ...points) {
  Object.assign(pen, { strokeStyle: ink, lineWidth: width });
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

/** @type {(ink: string, x: number, y: number) => void} */
function dot(ink, x, y) {
  pen.fillStyle = ink;
  pen.beginPath();
  pen.arc(x, y, 4, 0, 2 * Math.PI);
  pen.fill();
}

/** @type {Painter} */
function pin(item, top) {
  dot(item.bad ? colour.bad : item.press ? colour.ink : colour.faint, xOf(item.s), top + LANE / 2);
  const x = xOf(item.s) + 6, row = item.press ? 0 : 1;
  if (rowEnds[row] > x) return;
  label(item.t ?? "", x, top + 9 + 21 * row, Infinity);
  rowEnds[row] = x + pen.measureText(item.t ?? "").width + 8;
}

/** @type {Painter} */
function remark(item, top) {
  const x = xOf(item.s), text = item.t ?? "", row = rowEnds.findIndex((end) => end < x);
  line(colour.ink, 1.5, [x, top + 3], [x, top + LANE - 3]);
  if (row < 0) return;
  label(text, x + 4, top + 11 + 16 * row, Infinity);
  rowEnds[row] = x + pen.measureText(text).width + 6;
}

/** @type {Painter} */
function outage(item, top, room) {
  const start = xOf(item.s), left = Math.max(start, GUTTER), right = Math.min(xOf(item.e), canvas.clientWidth);
  pen.fillStyle = item.bad ? colour.bad : colour.faint;
  pen.fillRect(left, top + LANE - 14, Math.max(right - left, 2), 10);
  label(item.t ?? "", left, top + 13, room - (left - start) - 4);
}

/** Hatches the part of a lane that the page left out, so that it cannot pass for an outage.
 * @type {(kept: number[], top: number) => void} */
function drawLeftOut([from, to], top) {
  for (const [left, right] of [[GUTTER, Math.min(xOf(from), canvas.clientWidth)], [Math.max(xOf(to), GUTTER), canvas.clientWidth]]) {
    for (let x = left; x < right - 12; x += 12) line(colour.rule, 2, [x, top + LANE], [x + 12, top]);
    label("detail left out", left + 8, top + LANE / 2, right - left - 8);
  }
}

/** @type {Painter} */
function bar(item, top) {
  const left = Math.max(xOf(item.s), GUTTER), width = Math.min(xOf(item.e), canvas.clientWidth) - left;
  pen.fillStyle = shade(item);
  pen.fillRect(left, top + PAD, Math.max(width - 1, 1), LANE - 2 * PAD);
  label(item.t ?? "", left + 5, top + PAD + 8, width - 8);
}

/** @type {Painter} */
function level(item, top) {
  const height = ((item.v ?? 0) / Math.max(client.capacity, 1)) * (LANE - PAD);
  const left = Math.floor(xOf(item.s));
  pen.fillStyle = colour.even;
  pen.fillRect(left, top + LANE - height, Math.max(Math.floor(xOf(item.e)) - left, 1), height);
}

/** @type {Painter} */
function tick(item, top, room) {
  const x = xOf(item.s);
  line(shade(item), Math.min(Math.max(room / 2, 1), 4), [x, top + PAD], [x, top + LANE - PAD]);
  label(item.t?.replace("frame ", "") ?? "", x + 5, top + PAD + 6, room - 8);
}

/** @type {Painter} */
function slant(item, top) {
  const x = xOf(item.s);
  if (item.bad) line(colour.bad, 2, [x, top + 3], [x, top + LANE / 2]);
  else line(colour.even, 1, [x, top + 3], [xOf(item.e), top + LANE - 3]);
}

/** @type {(items: Item[], paint: Painter, top: number) => void} */
function drawLane(items, paint, top) {
  const end = view.start + view.length, pixel = 1 / scale();
  /** @type {Item | undefined} */
  let drawn;
  /** @type {[Item, number][]} */
  const bad = [];
  rowEnds = [-Infinity, -Infinity];
  for (let i = 0; i < items.length && items[i].s <= end; i++) {
    const item = items[i], room = ((items[i + 1]?.s ?? end) - item.s) / pixel;
    if (item.e < view.start) continue;
    if (item.bad && paint !== pin) bad.push([item, room]);
    // A pixel needs painting only once, however many items fall on it.
    else if (!drawn || Math.abs(item.e - drawn.e) > pixel / 2 || paint === level || paint === remark || item.bad) paint((drawn = item), top, room);
  }
  for (const [item, room] of bad) paint(item, top, room);
}

function drawAxis() {
  const rough = 110 / scale(), power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  for (let n = Math.ceil(view.start / gap); n * gap <= view.start + view.length; n++) {
    const x = Math.round(xOf(n * gap)) + 0.5;
    line(colour.rule, 1, [x, 4], [x, canvas.clientHeight]);
    label(`${Number(((n * gap) / 1000).toFixed(5))} s`, x + 5, AXIS / 2, Infinity);
  }
}

/** @param {Item} input */
function drawWay(input) {
  /** @type {[number, number][]} */
  const points = [[xOf(input.s), middleOf("Input")]];
  for (const { lane, at } of input.stops ?? []) {
    const [x] = points[points.length - 1];
    points.push([x, middleOf(lane) + 6], [xOf(at), middleOf(lane) + 6]);
  }
  line(colour.way, 2.5, ...points);
  points.forEach(([x, y], i) => i % 2 || dot(colour.way, x, y));
}

function draw() {
  const width = canvas.clientWidth, height = AXIS + LANE * lanes.length;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const style = getComputedStyle(canvas);
  for (const name of ["stripe", "rule", "ink", "faint", "even", "odd", "bad", "way"]) {
    colour[name] = style.getPropertyValue(`--${name}`);
  }
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  lanes.forEach(([name], i) => {
    pen.fillStyle = colour.stripe;
    if (i % 2 === 0) pen.fillRect(0, AXIS + LANE * i, width, LANE);
    label(name, 8, middleOf(name), Infinity);
  });
  pen.beginPath();
  pen.rect(GUTTER, 0, width, height);
  pen.clip();
  drawAxis();
  lanes.forEach(([name, paint], i) => {
    if (client.kept[name]) drawLeftOut(client.kept[name], AXIS + LANE * i);
    drawLane(client.lanes[name] ?? [], paint, AXIS + LANE * i);
  });
  for (const { s, client: whose } of run.failures) {
    if (whose < 0 || whose === clientMenu.selectedIndex) line(colour.bad, 2, [xOf(s), 0], [xOf(s), height]);
  }
  if (followed) drawWay(followed);
}

/** @type {(start: number, length: number) => void} */
function show(start, length) {
  const whole = Math.max(run.duration, SHORTEST_VIEW), margin = Math.min(length, whole) / 50;
  length = Math.min(Math.max(length, SHORTEST_VIEW), whole + 2 * margin);
  view = { start: Math.max(Math.min(start, whole + margin - length), -margin), length };
  draw();
}

/** @type {(factor: number, about?: number) => void} */
function zoom(factor, about = view.start + view.length / 2) {
  factor = Math.max(factor, SHORTEST_VIEW / view.length);
  show(about - (about - view.start) * factor, view.length * factor);
}

/** @type {(parent: HTMLElement, tag: string, text?: string) => HTMLElement} */
function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

/** @param {Item} input */
function outcomeOf(input) {
  const last = input.stops?.at(-1);
  if (last?.lane === "Frames shown") return `was on screen after ${millis(input.latency ?? last.at - input.s)}`;
  if (input.unsent) return "found no connection to go on";
  return last ? "never reached the screen" : "was never accepted by the server";
}

/** @param {Item | undefined} input */
function select(input) {
  followed = input;
  for (const id of ["outage", "verdict", "bar", "stages"]) byId(id).replaceChildren();
  document.querySelector("nav [aria-current]")?.removeAttribute("aria-current");
  if (!input) return;
  byId("verdict").textContent = `${input.t} at ${seconds(input.s)} ${outcomeOf(input)}`;
  input.stops?.forEach(({ stage, at }, i, stops) => {
    const took = at - (stops[i - 1]?.at ?? input.s), ink = STAGE_COLOURS[i % STAGE_COLOURS.length];
    Object.assign(add(byId("bar"), "span").style, { flex: `${1000 * took} 0 0`, background: ink });
    add(byId("stages"), "li", `${millis(took)}\n${stage}`).style.borderColor = ink;
  });
}

/** @param {Item | undefined} input */
function follow(input) {
  if (!input) return;
  select(input);
  const took = Math.max((input.stops?.at(-1)?.at ?? 0) - input.s, input.bad ? 1000 : 100);
  show(input.s - took / 2, 2 * took);
}

/** Shows an outage, and the first press that reached the screen after it.
 * @param {Item} gap */
function showOutage(gap) {
  const after = inputs().find(({ s, latency }) => latency && s + latency >= gap.e - 0.01);
  select(after && after.s < gap.e + 5000 ? after : undefined);
  byId("outage").textContent = `From ${seconds(gap.s)} to ${seconds(gap.e)}, ${gap.t}`;
  const start = Math.min(gap.s, followed?.s ?? gap.s), end = Math.max(gap.e, (followed?.s ?? 0) + (followed?.latency ?? 0));
  const margin = Math.max((end - start) / 6, 500);
  show(start - margin, end - start + 2 * margin);
}

/** @param {1 | -1} direction */
function followPress(direction) {
  const from = followed?.s ?? view.start + view.length / 2, presses = inputs().filter(({ press }) => press);
  follow(direction > 0 ? presses.find(({ s }) => s > from) : presses.reverse().find(({ s }) => s < from));
}

/** @param {number} index */
function chooseClient(index) {
  client = run.clients[index] ?? client;
  clientMenu.selectedIndex = run.clients.indexOf(client);
  select(undefined);
  byId("figures").replaceChildren();
  for (const [name, value] of client.figures ?? []) {
    const figure = add(byId("figures"), "div");
    add(figure, "dt", name);
    add(figure, "dd", value);
  }
  const cuts = Object.entries(client.kept).map(([lane, [from, to]]) => `${lane} only from ${seconds(from)} to ${seconds(to)}`);
  byId("left-out").textContent = cuts.length ? `The run is long, so this page has ${cuts.join("; ")}.` : "";
}

/** @param {number} index */
function openOnSlowest(index) {
  chooseClient(index);
  show(-Infinity, Infinity);
  byId("verdict").textContent = "There is no input to follow.";
  const listed = run.slowest.entries.find((entry) => entry.client === index)?.item;
  follow(listed ?? inputs().reduce((a, b) => ((b.latency ?? 0) > (a.latency ?? 0) ? b : a), inputs()[0]));
}

/** @param {Failure} failure */
function showFailure(failure) {
  chooseClient(failure.client);
  if (failure.about) follow(failure.about);
  else if (failure.outage) showOutage(failure.outage);
  else show(failure.s - 3000, 4000);
}

/** @type {(id: string, list: List, describe: (item: Item) => string, open: (item: Item) => void) => void} */
function fillList(id, { entries, count }, describe, open) {
  for (const { client: index, item } of entries) {
    const whose = run.clients.length > 1 ? `, ${run.clients[index].name}` : "";
    const button = add(add(byId(id), "li"), "button", describe(item) + whose);
    button.onclick = () => {
      chooseClient(index);
      open(item);
      button.setAttribute("aria-current", "true");
    };
  }
  if (count > entries.length) add(byId(id), "li", `and ${count - entries.length} more`);
}

/** @param {MouseEvent} event */
function itemAt({ offsetX, offsetY }) {
  const [lane, paint] = lanes[Math.floor((offsetY - AXIS) / LANE)] ?? [];
  const time = timeOf(offsetX), down = ((offsetY - AXIS) % LANE) / LANE;
  let nearest = 8 / scale(), found;
  for (const item of offsetX < GUTTER ? [] : client.lanes[lane] ?? []) {
    const away = paint === slant ? Math.abs(item.s + (item.e - item.s) * down - time)
      : Math.max(item.s - time, time - item.e, 0);
    if (away < nearest) [nearest, found] = [away, item];
  }
  return found;
}

/** @param {MouseEvent} event */
function hover(event) {
  const item = itemAt(event), tip = byId("tip");
  tip.hidden = !item;
  if (!item) return;
  tip.textContent = `${item.t}\nat ${seconds(item.s)}${item.e > item.s ? `, for ${millis(item.e - item.s)}` : ""}`;
  tip.style.left = `${Math.min(event.offsetX + 12, canvas.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${event.offsetY + 16}px`;
}

/** @type {{x: number, start: number} | undefined} */
let grabbed;
canvas.addEventListener("pointerdown", (event) => {
  grabbed = { x: event.clientX, start: view.start };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (grabbed) show(grabbed.start - (event.clientX - grabbed.x) / scale(), view.length);
  hover(event);
});
canvas.addEventListener("pointerup", (event) => {
  const item = itemAt(event);
  if (!item || !grabbed || Math.abs(event.clientX - grabbed.x) >= 4) return;
  if (client.lanes["No picture"]?.includes(item)) showOutage(item);
  else if (inputs().includes(item)) follow(item);
});
canvas.addEventListener("lostpointercapture", () => (grabbed = undefined));
canvas.onpointerleave = () => (byId("tip").hidden = true);
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view.start + event.deltaX / scale(), view.length);
  else zoom(Math.exp(event.deltaY / 400), timeOf(event.offsetX));
});

/** @type {Record<string, () => void>} */
const keys = {
  n: () => followPress(1), p: () => followPress(-1),
  "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2),
  ArrowLeft: () => show(view.start - view.length / 5, view.length),
  ArrowRight: () => show(view.start + view.length / 5, view.length),
};
document.onkeydown = (event) => {
  if (!(event.target instanceof HTMLSelectElement || event.ctrlKey || event.metaKey)) keys[event.key]?.();
};
for (const [id, key] of Object.entries({ next: "n", previous: "p", in: "+", out: "-" })) byId(id).onclick = keys[key];
byId("fit").onclick = () => show(-Infinity, Infinity);
clientMenu.onchange = () => openOnSlowest(clientMenu.selectedIndex);
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;

clientMenu.append(...run.clients.map(({ name }) => new Option(name)));
fillList("slowest", run.slowest, ({ latency, t, s }) => `${millis(latency ?? 0)}: ${t} at ${seconds(s)}`, follow);
fillList("unseen", run.unseen, ({ t, s }) => `${t} at ${seconds(s)}`, follow);
fillList("outages", run.outages, ({ t, s }) => `At ${seconds(s)}, ${t}`, showOutage);
for (const failure of run.failures) {
  add(add(byId("failures"), "li"), "button", `Failed at ${seconds(failure.s)}: ${failure.t}`).onclick = () => showFailure(failure);
}
openOnSlowest(run.slowest.entries[0]?.client ?? 0);
if (run.failures.length) showFailure(run.failures[0]);
