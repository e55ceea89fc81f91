// Timers that end with an AbortSignal.

/** @param {number} ms @returns {Promise<void>} */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** @param {number} ms @param {AbortSignal} signal @param {() => void} work */
export function every(ms, signal, work) {
  if (signal.aborted) return;
  const timer = setInterval(work, ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** @param {number} ms @param {AbortSignal} signal @param {() => void} work */
export function after(ms, signal, work) {
  setTimeout(() => signal.aborted || work(), ms);
}

/**
 * Returns a function that runs work at once, or when ms have passed since the last run. Calls in between merge.
 * @param {number} ms @param {() => void} work @returns {() => void}
 */
export function paced(ms, work) {
  let ranAt = -Infinity;
  let isDue = false;
  const run = () => {
    isDue = false;
    ranAt = performance.now();
    work();
  };
  return () => {
    if (isDue) return;
    const wait = ranAt + ms - performance.now();
    if (wait <= 0) return run();
    isDue = true;
    setTimeout(run, wait);
  };
}
