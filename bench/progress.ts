export type Progress = (step: string) => void;

/** On a terminal, each step overwrites the previous one. */
export const showProgress: Progress = (step) => {
  const seconds = Math.floor(performance.now() / 1000);
  const line = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')} ${step}`;
  process.stderr.write(process.stderr.isTTY ? `\r\x1b[K${line}` : `${line}\n`);
};
