// What outlives a reload, until the tab is closed.

const fallback = new Map();

export function remember(name, value) {
  fallback.set(name, value);
  try {
    sessionStorage.setItem(`fitserve ${name}`, JSON.stringify(value));
  } catch {
    // Storage is blocked or full, so the value lasts until the next reload.
  }
}

export function recall(name) {
  if (fallback.has(name)) return fallback.get(name);
  try {
    return JSON.parse(sessionStorage.getItem(`fitserve ${name}`));
  } catch {
    return null;
  }
}
