// Keeps a value across a reload of this tab. With storage blocked, a reload starts afresh.

/** @param {string} name @returns {any} null if there is none */
export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`worldtick.v2.${name}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} name @param {unknown} value @returns {boolean} whether it was kept */
export function keep(name, value) {
  try {
    sessionStorage.setItem(`worldtick.v2.${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
