import type { Command } from 'commander';
import type { RevocationResult, RevocationView } from '../../servers/admin/endpoints/revocations.js';
import { requireName } from '../../core/names.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { exitWith } from '../exit.js';
import { remoteCommand, type RemoteOptions, setAction } from '../options.js';
import { formatTime, print, printTable, show, warn } from '../output.js';

async function add(options: RemoteOptions & { reason?: string }, name: string): Promise<void> {
  const result = await callAdmin<RevocationResult>(options, 'POST', 'revoke', {
    agent: requireName(name),
    reason: options.reason,
  });
  if (!result.stored || !result.receipted) exitWith('failed');
  show(options, result, () => {
    print(`${result.agent} is revoked.`);
  });
  if (!result.public_key) warn(`The gateway knows no key for ${result.agent}. Check the spelling.`);
  if (!result.stored) warn('The revocation is in force but not stored yet: a restart now would lose it.');
  if (!result.receipted) warn('The revocation is in force, but its receipt could not be written.');
}

async function list(options: RemoteOptions): Promise<void> {
  const revocations = await listAdmin<RevocationView>(options, 'revocations', 'revocations');
  show(options, { revocations }, () => {
    const rows = revocations.map(({ agent, by, at, reason }) => ({ agent, by, at: formatTime(at), reason }));
    printTable(rows, 'Nobody is revoked.');
  });
}

async function undo(options: RemoteOptions, name: string): Promise<void> {
  const lifted = await callAdmin<{ agent: string }>(options, 'DELETE', `revocations/${requireName(name)}`);
  show(options, lifted, () => {
    print(`${lifted.agent} is no longer revoked. The holds and channels that ended stay ended.`);
  });
}

export function revoke(program: Command): void {
  const group = program
    .command('revoke')
    .usage('<name> [--reason <text>] | list | undo <name>')
    .description("revoke an actor's key at once; list and undo revocations");
  const addCommand = remoteCommand(
    group,
    'add <name>',
    'revoke a name and its key; the word "add" may be left out',
    'operator',
    { isDefault: true },
  ).option('--reason <text>', 'why, for the receipt');
  setAction(addCommand, add);
  setAction(remoteCommand(group, 'list', 'list revocations', 'operator'), list);
  setAction(remoteCommand(group, 'undo <name>', 'lift a revocation', 'operator'), undo);
}
