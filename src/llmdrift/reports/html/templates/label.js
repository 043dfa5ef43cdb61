// One pair at a time. Labels are kept by each row's key, so a larger sheet takes over a smaller one's.

const { rows, grades, file, storageKey } = JSON.parse(one("#data").textContent);
const COLUMNS = grades.length ? ["score_a", "score_b"] : ["winner"];
const CHOICES = grades.length
  ? grades.map((grade) => ({ value: `${grade}`, text: `${grade}`, key: `${grade}` }))
  : [
      { value: "A", text: "A is better", key: "a" },
      { value: "tie", text: "Tie", key: "t" },
      { value: "B", text: "B is better", key: "b" },
    ];

let labels = stored() ?? {};
let at = Math.max(0, rows.findIndex((row) => !isLabelled(row)));
let awaited = 0;

function stored() {
  return withStorage((storage) => JSON.parse(storage.getItem(storageKey)));
}

function isLabelled(row) {
  return COLUMNS.every((column) => labels[row.key]?.[column] !== undefined);
}

function save() {
  const isKept = withStorage((storage) => storage.setItem(storageKey, JSON.stringify(labels)) ?? true);
  one("#unsaved").hidden = Boolean(isKept);
  showLabels();
}

function choose(place, value) {
  const { key } = rows[at];
  labels[key] = { ...labels[key], [COLUMNS[place]]: value };
  awaited = (place + 1) % COLUMNS.length;
  save();
  if (awaited || !isLabelled(rows[at])) return;
  // The instructions have been read by now, and would push each reply off a small screen.
  if (rows[at].instructions === rows[at + 1]?.instructions) one("#instructions").open = false;
  show(at + 1);
}

function button(text, act, label = text) {
  const made = Object.assign(element("button", "", text), { type: "button", ariaLabel: label });
  made.addEventListener("click", act);
  return made;
}

function panel(heading, text, changes) {
  return element("div", "", element("h2", "", heading), element("div", "text", ...marked(text, changes)));
}

function show(position) {
  at = Math.min(Math.max(position, 0), rows.length - 1);
  const { key, id, instructions, reply_a: a, reply_b: b, ...beside } = rows[at];
  awaited = Math.max(0, COLUMNS.findIndex((column) => labels[key]?.[column] === undefined));
  const changes = wordDiff(a, b) ?? [];
  one("#place").textContent = `Pair ${at + 1} of ${rows.length}`;
  one("#instructions").hidden = !instructions;
  one("#instructions .text").replaceChildren(...marked(instructions ?? ""));
  one("#beside").replaceChildren(...Object.entries(beside).map(([name, text]) => panel(name, text)));
  one("#replies").replaceChildren(panel("Reply A", a, changes[0]), panel("Reply B", b, changes[1]));
  one("#identical").hidden = a !== b;
  one("#previous").disabled = at === 0;
  one("#next").disabled = at === rows.length - 1;
  showLabels();
  scrollTo(0, 0);
}

function showLabels() {
  const count = rows.filter(isLabelled).length;
  one("#count").textContent = `${count} of ${rows.length} labelled`;
  one("#done").hidden = count < rows.length;
  all("#pairs button").forEach((mark, position) => {
    mark.classList.toggle("labelled", isLabelled(rows[position]));
    mark.ariaCurrent = position === at;
  });
  all("#choices > div").forEach((group, place) => {
    const given = labels[rows[at].key]?.[COLUMNS[place]];
    group.classList.toggle("awaited", COLUMNS.length > 1 && place === awaited);
    all("button", group).forEach((choice, n) => (choice.ariaPressed = CHOICES[n].value === given));
  });
}

/** Keys and labels alone, so that no text of a model can become a formula. */
function download() {
  const cells = rows.map(({ key }) => [key, ...COLUMNS.map((column) => labels[key]?.[column] ?? "")]);
  const csv = [["key", ...COLUMNS], ...cells].map((row) => `${row.join(",")}\n`);
  const href = URL.createObjectURL(new Blob(csv, { type: "text/csv" }));
  Object.assign(element("a"), { href, download: file }).click();
}

function clear(cleared) {
  for (const { key } of cleared) delete labels[key];
  awaited = 0;
  save();
}

const ACTIONS = {
  arrowleft: () => show(at - 1),
  arrowright: () => show(at + 1),
  backspace: () => clear([rows[at]]),
  m: () => one("#replies").classList.toggle("unmarked"),
  d: download,
  ...Object.fromEntries(CHOICES.map(({ key, value }) => [key, () => choose(awaited, value)])),
};

addEventListener("keydown", (event) => {
  const act = ACTIONS[event.key.toLowerCase()];
  if (!act || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
});
// Another tab's labels must not be overwritten by this one's.
addEventListener("storage", () => {
  labels = stored() ?? {};
  showLabels();
});
one("#previous").addEventListener("click", ACTIONS.arrowleft);
one("#next").addEventListener("click", ACTIONS.arrowright);
one("#download").addEventListener("click", download);
one("#done button").addEventListener("click", download);
one("#reset").addEventListener("click", () => confirm("Clear all the labels of this sheet?") && clear(rows));
one("#pairs").append(...rows.map((_, n) => Object.assign(button("", () => show(n), `Pair ${n + 1}`), { tabIndex: -1 })));
one("#choices").append(
  ...COLUMNS.map((_, place) => {
    const reply = grades.length ? "AB"[place] : "";
    const choices = CHOICES.map(({ value, text, key }) => {
      const choice = button(text, () => choose(place, value), `${reply} ${text}`.trim());
      if (!reply) choice.append(element("kbd", "", key.toUpperCase()));
      return choice;
    });
    return element("div", "", reply ? element("b", "", reply) : null, ...choices);
  }),
);
show(at);
