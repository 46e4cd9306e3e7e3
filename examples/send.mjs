// Sends a message and, if it is held, waits for the outcome.
//   node examples/send.mjs URL KEY_FILE RECIPIENT TEXT
import { Client, GatewayError, readKeyFile } from 'cortexgate';

const [url, keyFile, recipient, text] = process.argv.slice(2);
const client = new Client({ url, gateway: recipient, key: readKeyFile(keyFile) });

try {
  const sent = await client.ipoll.send(recipient, text);
  if (sent.decision === 'hold') {
    console.log(`held as ${sent.hold.id}: ${sent.hold.reason}`);
    const { status } = await client.holds.wait(sent.hold.id, { timeout: 60 });
    console.log(status);
    process.exitCode = status === 'delivered' ? 0 : 1;
  } else {
    console.log(`forwarded at ${sent.posture}; the agent answered ${sent.status}`);
    process.exitCode = sent.status < 300 ? 0 : 1;
  }
} catch (error) {
  if (!(error instanceof GatewayError)) throw error;
  console.error(`${error.code}: ${error.reason}`);
  process.exitCode = 1;
}
