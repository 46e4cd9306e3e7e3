import type { ClaimState } from '../../client/claims.js';
import { requireName, requireStoredName } from '../../core/names.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { formatVerifications, show, table } from '../output.js';

async function list(options: RemoteOptions & { status?: string }): Promise<void> {
  const found = await listAdmin<ClaimState>(options, 'claims', { status: options.status });
  show(options, { claims: found }, () => {
    const rows = found.map(({ domain, status, public_key, verifications, description }) => {
      return {
        name: domain,
        status,
        'public key': public_key,
        verified: formatVerifications(verifications),
        description,
      };
    });

    return table(rows, 'There are no claims.');
  });
}

async function approve(options: RemoteOptions & { publicKey?: string }, name: string): Promise<void> {
  const body = { public_key: options.publicKey };
  const approved = await callAdmin<ClaimState>(options, 'POST', `claims/${requireName(name)}/approve`, body);
  show(
    options,
    approved,
    () => `${approved.domain} is active, with the key ${approved.public_key}. That gives it no relation.`,
  );
}

async function remove(options: RemoteOptions, name: string): Promise<void> {
  const removed = await callAdmin<{ domain: string }>(options, 'DELETE', `claims/${requireStoredName(name)}`);
  show(options, removed, () => `The claim on ${removed.domain} is removed.`);
}

export function claims(program: CliCommand): void {
  const group = program.command('claims').description('list, approve and remove claimed names, as an operator');
  group
    .operatorCommand('list', 'list claims')
    .choiceOption('--status <status>', 'only these', ['pending', 'review', 'active'])
    .run(list);
  group
    .operatorCommand('approve <name>', 'activate a claim that waits for review')
    .option('--public-key <key>', 'only if the claim has this key')
    .run(approve);
  group.operatorCommand('remove <name>', 'reject a claim, or take a claimed name out of the directory').run(remove);
}
