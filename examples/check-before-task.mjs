// Sends a sensitive TASK only if the recipient has the expected key and the task would be admitted.
// A held task would be kept in the gateway's store, where operators can read it.
//   node examples/check-before-task.mjs URL KEY_FILE RECIPIENT RECIPIENT_PUBLIC_KEY TEXT
import { Client, parsePublicKey, readKeyFile } from 'cortexgate';

const [url, keyFile, recipient, expectedKey, text] = process.argv.slice(2);
const client = new Client({ url, gateway: recipient, key: readKeyFile(keyFile) });

function fail(why) {
  console.error(`not sent: ${why}`);
  process.exit(1);
}

// This catches a wrong address or a changed key. Only TLS authenticates the gateway itself.
const resolved = await client.ains.resolve(recipient);
if (resolved.status !== 'found') fail(resolved.reason);
if (resolved.public_key !== parsePublicKey(expectedKey)) fail(`${recipient} has another key`);

const check = () => client.cortex.check(client.name, 'task_send', { target: recipient });
let advice = await check();
if (advice.needs.join() === 'snaft') {
  const { proposal_id } = await client.snaft.propose(recipient, { intent: 'one sensitive task', ttl: 60 });
  console.log(`waiting for consent: cortexgate snaft accept ${proposal_id}`);
  await client.snaft.wait(proposal_id, { timeout: 60 });
  advice = await check();
}
if (!advice.allowed) fail(advice.reason);

const sent = await client.ipoll.send(recipient, text, { type: 'TASK' });
console.log(`${sent.decision} at ${sent.posture}`);
