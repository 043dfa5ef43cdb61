// Grids of digits as pictures, all of an item at one scale, with the cells that differ outlined.

const ARC_COLOURS = [
  "#000000", "#0074d9", "#ff4136", "#2ecc40", "#ffdc00",
  "#aaaaaa", "#f012be", "#ff851b", "#7fdbff", "#870c25",
];
const GRID = /\[(?:[\s,]*\[[\d\s,]+\]){1,64}[\s,]*\]/g;
const MOST_GRIDS = 40;

function rowsOf(source) {
  const rows = source.match(/\[[\d\s,]+\]/g).map((row) => (row.match(/\d+/g) ?? []).map(Number));
  const width = rows[0].length;
  const fits = (row) => row.length === width && row.every((cell) => cell < ARC_COLOURS.length);
  return width > 0 && width <= 64 && rows.every(fits) ? rows : null;
}

function gridsIn(text = "") {
  const spans = matchesOf(text, GRID, MOST_GRIDS);
  return spans.map(([start, end]) => ({ start, end, rows: rowsOf(text.slice(start, end)) })).filter((grid) => grid.rows);
}

const shapeOf = (rows) => `${rows.length} × ${rows[0].length}`;

function cellSizeFor(sources) {
  const sides = sources.flatMap((text) => gridsIn(text)).map(({ rows }) => Math.max(rows.length, rows[0].length));
  return Math.max(7, Math.min(22, Math.floor(220 / Math.max(1, ...sides))));
}

/** `against` is the grid that this one should equal, with its name. */
function gridPicture(rows, size, against) {
  const canvas = element("canvas");
  [canvas.width, canvas.height] = [rows[0].length * size + 1, rows.length * size + 1];
  canvas.setAttribute("role", "img");
  canvas.title = `${shapeOf(rows)} grid: ${rows.map((row) => row.join("")).join(" ")}`;
  canvas.setAttribute("aria-label", canvas.title);
  const pen = canvas.getContext("2d");
  const fill = (colour, x, y, inset) => {
    pen.fillStyle = colour;
    pen.fillRect(x * size + inset, y * size + inset, size + 1 - 2 * inset, size + 1 - 2 * inset);
  };
  const cells = rows.flatMap((row, y) => row.map((cell, x) => [cell, x, y]));
  const comparable = against && shapeOf(against.rows) === shapeOf(rows);
  const differing = comparable ? cells.filter(([cell, x, y]) => cell !== against.rows[y][x]) : [];
  for (const [cell, x, y] of cells) {
    fill("#555555", x, y, 0);
    fill(ARC_COLOURS[cell], x, y, 1);
  }
  for (const [cell, x, y] of differing) {
    fill("#ffffff", x, y, 0);
    fill(ARC_COLOURS[cell], x, y, size > 12 ? 3 : 2);
  }
  let caption = shapeOf(rows);
  if (differing.length) caption += `, ${counted(differing.length, "cell")} unlike the ${against.name}`;
  else if (against && !comparable) caption += `, but the ${against.name} is ${shapeOf(against.rows)}`;
  return element("figure", "", canvas, element("figcaption", "", caption));
}

/** Short paragraphs stand side by side, so that each example's grids stay together. */
function withGrids(text, draw) {
  const drawn = (part) => {
    const grids = gridsIn(part);
    const before = (at) => marked(part.slice(grids[at - 1]?.end ?? 0, grids[at]?.start));
    return [...grids.flatMap(({ rows }, at) => [...before(at), draw(rows)]), ...before(grids.length)];
  };
  const paragraphs = text.split(/\n\n+(?![\s,]*[[\]])/);
  if (paragraphs.length > MOST_GRIDS) return [element("div", "", ...drawn(text))];
  return paragraphs.filter(Boolean).map((part) => element("div", "", ...drawn(part)));
}

const answerGrid = (turn) => (gridsIn(turn?.answer)[0] ?? gridsIn(turn?.reply).at(-1))?.rows;

/** A grid that is written as bare rows is drawn as the reader understood it. */
function replyWithGrids(turn, size, against) {
  const answer = answerGrid(turn);
  const isAnswer = (rows) => JSON.stringify(rows) === JSON.stringify(answer);
  const nodes = withGrids(turn.reply, (rows) => gridPicture(rows, size, isAnswer(rows) && against));
  if (!answer || gridsIn(turn.reply).some(({ rows }) => isAnswer(rows))) return nodes;
  return [...nodes, element("div", "", gridPicture(answer, size, against))];
}
