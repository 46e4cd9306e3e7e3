// An agent that enforces a stricter floor than its gateway for one command: "deploy" needs a relation
// that both ends have signed (C5). It processes its inbox once. Its ACKs pass through the gateway too,
// so it needs a relation of its own: cortexgate relations grant worker.aint
//   node examples/enforce-in-agent.mjs URL AGENT_KEY_FILE
import { Client, PermissionDenied, readKeyFile } from 'cortexgate';

const [url, keyFile] = process.argv.slice(2);
const key = readKeyFile(keyFile);
const client = new Client({ url, gateway: key.name, key });

async function handle({ from, content }) {
  try {
    if (content.startsWith('deploy')) await client.cortex.require(from, 'ipoll_push', { requiredPosture: '#15058' });
    return `Accepted: ${content}`;
  } catch (error) {
    // Any other error means that the check failed, so the work is not done either.
    if (error instanceof PermissionDenied) return `Refused: ${error.reason}`;
    throw error;
  }
}

for (const message of await client.ipoll.pull()) {
  if (message.type === 'ACK') continue;
  const answer = await handle(message);
  const { decision } = await client.ipoll.reply(message.id, answer);
  console.log(JSON.stringify({ to: message.from, answer, decision }));
}
