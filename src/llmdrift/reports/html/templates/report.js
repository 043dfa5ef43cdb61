// Draws the view that the address names: its controls, and one page of items.

const PAGE_SIZE = 20;
const MOST_CHOICES = 200;
const menus = all("#items select");
let view = null;

function drawMenu(menu) {
  const [name, chosen] = [menu.id, view[menu.id] ?? ""];
  const counts = countsOf(name, view);
  const choices = new Map([...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_CHOICES));
  if (chosen) choices.set(chosen, counts.get(chosen) ?? 0);
  const options = [...choices].map(([value, count]) => new Option(`${brief(value)} (${thousands(count)})`, value));
  menu.replaceChildren(new Option("All", ""), ...options);
  menu.value = chosen;
}

/** Each filter that is set, as a link that takes it off. */
function waysOut() {
  const active = [...Object.keys(FILTERS), "q"].filter((name) => view[name]);
  const without = (name) => {
    const made = link("pill plain", addressOf({ ...view, [name]: "", page: "" }));
    made.append(`${name === "q" ? "search" : name}: ${brief(view[name])} ✕`);
    made.title = "Remove this filter";
    return made;
  };
  return [...active.map(without), ...(active.length ? [link("small", VIEW_PREFIX, "Show all")] : [])];
}

function nothingFound() {
  const way = link("", VIEW_PREFIX, `Show all ${counted(items.length, "item")}`);
  return element("p", "card empty", "No item on this page fits. Remove a filter above, or: ", way);
}

function draw(wanted) {
  if (view && addressOf(view) === addressOf(wanted)) return;
  view = wanted;
  search.pattern = patternOf(view.q);
  const matching = itemsIn(view);
  const pages = Math.ceil(matching.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Number.parseInt(view.page, 10) || 1, pages));
  const cards = matching.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(card);
  one("#list").replaceChildren(...(cards.length ? cards : [nothingFound()]));
  one("#count").textContent = `${thousands(matching.length)} of ${counted(items.length, "item")}`;
  one("#active").replaceChildren(...waysOut());
  one("#page").textContent = `Page ${thousands(page)} of ${thousands(pages)}`;
  one("#pager").hidden = pages < 2;
  Object.assign(one("#previous"), { disabled: page === 1, value: page - 1 });
  Object.assign(one("#next"), { disabled: page >= pages, value: page + 1 });
  if (one("#search").value !== (view.q ?? "")) one("#search").value = view.q ?? "";
  menus.forEach(drawMenu);
  fitPanels(true);
}

/** `inPlace` keeps each letter of a search from being a step of Back. */
function go(changes, inPlace = false) {
  const { page, item, ...filters } = view;
  draw({ ...filters, ...changes });
  if (inPlace) location.replace(addressOf(view));
  else location.hash = addressOf(view);
}

function showItems() {
  one("#items").scrollIntoView();
  one("#items-title").focus({ preventScroll: true });
}

function setUpItems() {
  for (const menu of menus) {
    const values = countsOf(menu.id, {});
    menu.closest("label").hidden = values.size === 0 || (values.size === 1 && menu.id === "study");
    menu.addEventListener("change", () => go({ [menu.id]: menu.value }));
  }
  one("#search").addEventListener("input", ({ target }) => go({ q: target.value }, Boolean(view.q)));
  for (const button of all("#pager button")) {
    button.addEventListener("click", () => {
      go({ page: button.value === "1" ? "" : button.value });
      showItems();
    });
  }
  document.addEventListener("click", ({ target }) => {
    if (target.closest(`a[href^="${VIEW_PREFIX}"]`)) showItems();
  });
  addEventListener("hashchange", () => draw(viewOf(location.hash)));
  addEventListener("resize", () => fitPanels(false));
  draw(viewOf(location.hash));
  if (location.hash.startsWith(VIEW_PREFIX)) showItems();
}

function printEveryPart() {
  let closed = [];
  addEventListener("beforeprint", () => (closed = all("details:not([open])")).forEach((part) => (part.open = true)));
  addEventListener("afterprint", () => closed.forEach((part) => (part.open = false)));
}

if (items.length) setUpItems();
printEveryPart();
