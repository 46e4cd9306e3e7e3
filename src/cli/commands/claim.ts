import { Option } from 'commander';
import { Claims, type ClaimState, type VerificationChannel } from '../../client/claims.js';
import { keyFileBeside } from '../../client/key-location.js';
import { InputError } from '../../core/input-error.js';
import { requireName } from '../../core/names.js';
import { keyPairOf } from '../../proof/key-file.js';
import { connect } from '../connect.js';
import { saveKey } from '../files.js';
import { Keyring } from '../keyring.js';
import { asList, type CliCommand, type RemoteOptions } from '../options.js';
import { fieldList, formatTime, formatVerifications, show, warn } from '../output.js';

const CHANNELS: Record<VerificationChannel, [value: string, description: string]> = {
  dns: ['domain', 'look in the TXT records of _ainternet.DOMAIN'],
  https: ['domain', 'look at https://DOMAIN/.well-known/ainternet.txt'],
  github: ['url', 'look in this gist'],
};

/** A newly generated key is written to disk before any request uses it. */
function claimsOf(options: RemoteOptions, given: string, { mayMakeKey = false } = {}): Claims {
  const name = requireName(given);
  const file = keyFileBeside(options.config, name);
  const existing = new Keyring(options).requiredSigner(name);
  if (!existing && !mayMakeKey) throw new InputError(`there is no ${file}: give the key of ${name} with --key FILE`);
  const pair = existing ?? keyPairOf(name);
  const transport = connect(options, 'caller', undefined, pair);
  if (!existing) {
    saveKey(file, pair);
    warn(`Wrote a new private key to ${file}.`);
  }
  return new Claims(transport);
}

function report(options: RemoteOptions, state: ClaimState): void {
  const { domain, status, public_key, verify_text, verifications, history, expires_at } = state;
  show(options, state, () => [
    fieldList({
      name: domain,
      status,
      'public key': public_key,
      'earlier keys': history.length || undefined,
      'text to publish': verify_text,
      verified: formatVerifications(verifications),
      lapses: formatTime(expires_at),
    }),
    status === 'pending' && ['', `Next: cortexgate complete ${domain}`],
    status === 'review' && ['', `It waits for an operator: cortexgate claims approve ${domain}`],
  ]);
}

async function start(
  options: RemoteOptions & { description?: string; capabilities?: string[] },
  name: string,
): Promise<void> {
  const { description, capabilities } = options;
  report(options, await claimsOf(options, name, { mayMakeKey: true }).start({ description, capabilities }));
}

async function complete(options: RemoteOptions, name: string): Promise<void> {
  report(options, await claimsOf(options, name).complete());
}

async function verify(
  options: RemoteOptions & Partial<Record<VerificationChannel, string>>,
  name: string,
): Promise<void> {
  const claims = claimsOf(options, name);
  const channel = (Object.keys(CHANNELS) as VerificationChannel[]).find((key) => options[key] !== undefined);
  report(options, await (channel ? claims.verify(channel, options[channel] ?? '') : claims.status()));
}

export function claim(program: CliCommand): void {
  const claimCommand = (usage: string, description: string): CliCommand =>
    program.callerCommand(usage, description, { signer: 'the claimed name' });
  claimCommand('claim <name>', 'start to claim a free .aint name; given no key, it uses or makes keys/NAME.key.json')
    .option('--description <text>', 'what the agent is')
    .option('--capabilities <a,b>', 'what it can do', asList)
    .run(start);
  claimCommand('complete <name>', 'complete a claim, which activates the name or sends it for review').run(complete);
  const verifyCommand = claimCommand(
    'verify <name>',
    "have a claim's published text checked; given no place, show the claim and its text",
  );
  for (const [channel, [value, description]] of Object.entries(CHANNELS)) {
    const others = Object.keys(CHANNELS).filter((other) => other !== channel);
    verifyCommand.addOption(new Option(`--${channel} <${value}>`, description).conflicts(others));
  }
  verifyCommand.run(verify);
}
