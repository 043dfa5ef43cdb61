// The page's data, and small helpers. Text only ever enters the page as text nodes.

const { studies, items, texts, labels } = JSON.parse(one("#data").textContent);
const SIDES = ["Baseline", "Candidate"];

function link(className, address, ...children) {
  return Object.assign(element("a", className, ...children), { href: address });
}

const thousands = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
