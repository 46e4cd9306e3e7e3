import type { RevocationResult, RevocationView } from '../../servers/admin/endpoints/revocations.js';
import { requireName, requireStoredName } from '../../core/names.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { exitWith } from '../exit.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { formatTime, show, table, warn } from '../output.js';
import { listInMesh, type MeshOptions, revokeInMesh, undoInMesh } from './kubernetes/mesh-revocations.js';

type Options = RemoteOptions & MeshOptions;

async function add(options: Options, name: string): Promise<void> {
  if (options.mesh) return revokeInMesh(options, name);
  const body = { agent: requireName(name), reason: options.reason };
  const result = await callAdmin<RevocationResult>(options, 'POST', 'revoke', body);
  if (!result.stored || !result.receipted) exitWith('failed');
  show(options, result, () => `${result.agent} is revoked.`);
  if (!result.public_key) warn(`The gateway knows no key for ${result.agent}. Check the spelling.`);
  if (!result.stored) warn('The revocation is in force but not stored yet: a restart now would lose it.');
  if (!result.receipted) warn('The revocation is in force, but its receipt could not be written.');
}

async function list(options: Options): Promise<void> {
  if (options.mesh) return listInMesh(options);
  const revocations = await listAdmin<RevocationView>(options, 'revocations');
  show(options, { revocations }, () => {
    const rows = revocations.map(({ agent, by, at, reason }) => ({ agent, by, at: formatTime(at), reason }));

    return table(rows, 'Nobody is revoked.');
  });
}

async function undo(options: Options, name: string): Promise<void> {
  if (options.mesh) return undoInMesh(options, name);
  const lifted = await callAdmin<{ agent: string }>(options, 'DELETE', `revocations/${requireStoredName(name)}`);
  show(options, lifted, () => `${lifted.agent} is no longer revoked. The holds and channels that ended stay ended.`);
}

export function revoke(program: CliCommand): void {
  const group = program
    .command('revoke')
    .usage('<name> [--reason <text>] | list | undo <name>')
    .description("revoke an actor's key at once; list and undo revocations");
  group
    .operatorCommand(
      'add <name>',
      'revoke a name and its key, and end its holds, channels, documents, approvals, sign-ins and passkeys; "add" may be left out',
      { isDefault: true },
    )
    .option('--reason <text>', 'why, for the receipt')
    .run(add);
  group.operatorCommand('list', 'list revocations').run(list);
  group.operatorCommand('undo <name>', 'lift a revocation').run(undo);
  for (const command of group.commands) {
    command
      .option('--mesh', 'on every sidecar that has a Kubernetes identity, through kubectl')
      .option('--namespace <namespace>', "with --mesh, the chart's namespace", 'cortexgate');
  }
}
