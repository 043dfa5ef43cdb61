"use strict";

const THEME_KEY = "llmdrift-theme";
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== undefined));
  return made;
}

/** A browser may refuse storage to a file or a frame. The theme then lasts for one page. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setUpTheme() {
  const button = one("#theme");
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => (button.textContent = isDark() ? "Light theme" : "Dark theme");
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, root.dataset.theme));
    label();
  });
  const restore = () => {
    const kept = withStorage((storage) => storage.getItem(THEME_KEY));
    if (kept) root.dataset.theme = kept;
    label();
  };
  system.addEventListener("change", label);
  addEventListener("pageshow", restore);
  restore();
  button.hidden = false;
}

setUpTheme();
