/**
 * Times are in milliseconds. The shapes are those of write.go.
 * @typedef {{stage: string, lane: string, at: number}} Stop
 * @typedef {{s: number, e: number, t?: string, bad?: boolean, v?: number, stops?: Stop[]}} Item
 * @typedef {{name: string, capacity: number, lanes: Record<string, Item[]>, leftOut?: string[]}} Client
 * @typedef {(item: Item, top: number, room: number) => void} Painter
 */

const GUTTER = 112, AXIS = 26, LANE = 44, PAD = 7;
const SHORTEST_VIEW = 2, MAX_LISTED = 2000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const clientMenu = /** @type {HTMLSelectElement} */ (byId("client"));
const inputMenu = /** @type {HTMLSelectElement} */ (byId("input"));
/** @type {{duration: number, clients: Client[], failures: Item[]}} */
const run = JSON.parse(byId("run").textContent ?? "");

/** @type {[string, Painter][]} */
const lanes = [
  ["Session", pin], ["Input", pin], ["Packets up", slant], ["Windows", bar], ["Steps", bar],
  ["Playout queue", level], ["Frames played", tick], ["Packets down", slant], ["Frames shown", tick],
];

/** @type {Client} */
let client = { name: "", capacity: 0, lanes: {} };
let followed = -1;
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
  pen.strokeStyle = ink;
  pen.lineWidth = width;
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
function pin(item, top, room) {
  dot(item.t?.startsWith("keydown") ? colour.ink : colour.faint, xOf(item.s), top + LANE / 2);
  if (item !== inputs()[followed]) label(item.t ?? "", xOf(item.s) + 7, top + LANE / 2 - 9, room - 10);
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
  for (let i = 0; i < items.length && items[i].s <= end; i++) {
    const item = items[i], room = ((items[i + 1]?.s ?? end) - item.s) / pixel;
    if (item.e < view.start) continue;
    if (item.bad) bad.push([item, room]);
    // A pixel needs painting only once, however many items fall on it.
    else if (!drawn || Math.abs(item.e - drawn.e) > pixel / 2 || paint === level) paint((drawn = item), top, room);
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
  // On the left, the next input cannot crowd this label out.
  const text = input.t ?? "";
  label(text, points[0][0] - 9 - pen.measureText(text).width, points[0][1], Infinity);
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
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  lanes.forEach(([name], i) => {
    pen.fillStyle = colour.stripe;
    if (i % 2 === 0) pen.fillRect(0, AXIS + LANE * i, width, LANE);
    label(name, 8, middleOf(name), Infinity);
  });
  pen.beginPath();
  pen.rect(GUTTER, 0, width, height);
  pen.clip();
  drawAxis();
  lanes.forEach(([name, paint], i) => drawLane(client.lanes[name] ?? [], paint, AXIS + LANE * i));
  for (const { s } of run.failures) line(colour.bad, 2, [xOf(s), 0], [xOf(s), height]);
  if (inputs()[followed]) drawWay(inputs()[followed]);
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

/** @param {Item} input */
function explain(input) {
  const stops = input.stops ?? [], last = stops.at(-1);
  const outcome = last?.lane === "Frames shown" ? `was on screen after ${millis(last.at - input.s)}`
    : last ? "was not traced to a frame on screen" : "was never accepted by the server";
  byId("verdict").textContent = `${input.t} at ${seconds(input.s)} ${outcome}`;
  byId("stages").replaceChildren(...stops.map(({ stage, at }, i) => {
    const took = at - (stops[i - 1]?.at ?? input.s), row = document.createElement("li");
    row.textContent = `${millis(took)}\n${stage}`;
    row.style.flexGrow = String(took);
    return row;
  }));
}

/** @param {number} index */
function follow(index) {
  const input = inputs()[index];
  if (!input) return;
  followed = index;
  const first = Math.max(index - MAX_LISTED / 2, 0);
  inputMenu.replaceChildren(...inputs().slice(first, first + MAX_LISTED).map(
    (one, i) => new Option(`${seconds(one.s)}: ${one.t}`, String(first + i))));
  inputMenu.value = String(index);
  explain(input);
  const took = Math.max((input.stops?.at(-1)?.at ?? 0) - input.s, 100);
  show(input.s - took, 3 * took);
}

/** @param {1 | -1} direction */
function followPress(direction) {
  let index = followed + direction;
  while (inputs()[index] && !inputs()[index].t?.startsWith("keydown")) index += direction;
  follow(index);
}

function chooseClient() {
  client = run.clients[clientMenu.selectedIndex] ?? client;
  followed = -1;
  inputMenu.replaceChildren();
  byId("stages").replaceChildren();
  byId("verdict").textContent = "There is no input to follow.";
  byId("left-out").textContent = client.leftOut ? `The run is long, so this page has ${client.leftOut.join("; ")}.` : "";
  show(-Infinity, Infinity);
  followPress(1);
  if (followed < 0) follow(0);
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
  if (item && grabbed && Math.abs(event.clientX - grabbed.x) < 4) follow(inputs().indexOf(item));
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
byId("next").onclick = keys.n;
byId("previous").onclick = keys.p;
byId("in").onclick = keys["+"];
byId("out").onclick = keys["-"];
byId("fit").onclick = () => show(-Infinity, Infinity);
clientMenu.onchange = chooseClient;
inputMenu.onchange = () => follow(Number(inputMenu.value));
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;

for (const failure of run.failures) {
  const button = byId("failures").appendChild(document.createElement("li")).appendChild(document.createElement("button"));
  button.textContent = `Failed at ${seconds(failure.s)}: ${failure.t}`;
  button.onclick = () => show(failure.s - 3000, 4000);
}
clientMenu.append(...run.clients.map(({ name }) => new Option(name)));
chooseClient();
