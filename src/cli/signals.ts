/** Resolves at the first SIGTERM or SIGINT. Repeats are ignored: npm passes on a Ctrl-C that the terminal has already sent. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    process.on('SIGTERM', resolve).on('SIGINT', resolve);
  });
}
