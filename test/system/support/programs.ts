import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** Runs a program from PATH, and returns its standard output. If the program fails, the error includes all its output. */
export function output([program, ...args]: string[], { input = '', env = {} } = {}) {
  return new Promise<string>((resolve, reject) => {
    const options = { cwd: ROOT, env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
    const child = execFile(program!, args, options, (error, stdout, stderr) => {
      if (error) reject(new Error(`${program} failed (${error.code}): ${stdout}${stderr}`));
      else resolve(stdout);
    });
    child.stdin?.on('error', () => undefined).end(input);
  });
}
