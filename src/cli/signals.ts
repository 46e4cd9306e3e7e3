/** Resolves at the first SIGTERM or SIGINT. Repeats are ignored: npm passes on a Ctrl-C that the terminal has already sent. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    process.on('SIGTERM', resolve).on('SIGINT', resolve);
  });
}

/**
 * From now on SIGHUP does not end the process. Returns the function that sets what it does instead. A signal that arrives
 * before then is not lost, because the config may have changed since it was read.
 */
export function reloadSignal(): (reload: () => void) => void {
  let missed = false;
  let onSignal = (): void => {
    missed = true;
  };
  process.on('SIGHUP', () => {
    onSignal();
  });
  return (reload) => {
    onSignal = reload;
    if (missed) reload();
  };
}
