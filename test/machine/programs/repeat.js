// Posts a body to a URL, two at a time and with no retry, until standard input ends. Prints how often each outcome came.
import { setTimeout as sleep } from 'node:timers/promises';

const [url, body] = process.argv.slice(2);
const outcomes = {};
process.stdin.resume();

async function post() {
  try {
    const response = await fetch(url, { method: 'POST', body });
    const { pod, code } = await response.json();
    return `${response.status} ${pod ?? code}`;
  } catch (error) {
    return error.cause?.code ?? error.message;
  }
}

async function repeat() {
  while (!process.stdin.readableEnded) {
    const outcome = await post();
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    await sleep(250);
  }
}

await Promise.all([repeat(), repeat()]);
console.log(JSON.stringify(outcomes));
