// A text as nodes, with its changes, its matches of the search and its cuts marked.

const UNPRINTABLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\p{Surrogate}]/gu;
const DIRECTION_MARK = /[\u202a-\u202c\u2066-\u2069]/;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const MOST_MATCHES = 12;
const search = { pattern: null };

/** Direction marks belong in Arabic and Hebrew. Anywhere else they would only hide something. */
function printable(text, rightToLeft = RIGHT_TO_LEFT.test(text)) {
  return text.replace(UNPRINTABLE, (character) => {
    if (rightToLeft && DIRECTION_MARK.test(character)) return character;
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

const brief = (text) => printable(text.length > 80 ? `${text.slice(0, 80).toWellFormed()}…` : text);

function matchesOf(text, pattern, most = Infinity) {
  const ranges = [];
  for (const match of pattern ? text.matchAll(pattern) : []) {
    if (ranges.push([match.index, match.index + match[0].length]) >= most) break;
  }
  return ranges;
}

/** `changes` are ranges to put in a `del`, an `ins` or a `strong`, as `tag` says. */
function marked(text, changes = [], tag = "ins") {
  const layers = [
    ["mark", "", matchesOf(text, search.pattern, MOST_MATCHES)],
    [tag, "", [...changes]],
    ["span", "cut", matchesOf(text, CUT)],
  ];
  const edges = new Set([0, text.length, ...layers.flatMap(([, , ranges]) => ranges.flat())]);
  const sorted = [...edges].sort((a, b) => a - b);
  const rightToLeft = RIGHT_TO_LEFT.test(text);
  return sorted.slice(1).map((end, at) => {
    let node = printable(text.slice(sorted[at], end), rightToLeft);
    for (const [name, className, ranges] of layers) {
      while (ranges[0]?.[1] < end) ranges.shift();
      if (ranges[0]?.[0] < end) node = element(name, className, node);
    }
    return node;
  });
}
