// The view lives in the address, as #items?cause=format&page=2, so that it can be sent and reloaded.

const VIEW_PREFIX = "#items?";

function viewOf(hash) {
  const query = hash.startsWith(VIEW_PREFIX) ? hash.slice(VIEW_PREFIX.length) : "";
  return Object.fromEntries(new URLSearchParams(query));
}

function addressOf(view) {
  return VIEW_PREFIX + new URLSearchParams(Object.entries(view).filter(([, value]) => value));
}
