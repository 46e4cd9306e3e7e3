import { type Command, Option } from 'commander';
import type { ClaimState } from '../../client/claims.js';
import { requireName } from '../../core/names.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { remoteCommand, type RemoteOptions, setAction } from '../options.js';
import { print, printTable, show } from '../output.js';

async function list(options: RemoteOptions & { status?: string }): Promise<void> {
  const found = await listAdmin<ClaimState>(options, 'claims', 'claims', { status: options.status });
  show(options, { claims: found }, () => {
    const rows = found.map(({ domain, status, public_key, verifications, description }) => {
      const verified = verifications.map(({ channel, controls }) => `${channel}:${controls}`);
      return { name: domain, status, 'public key': public_key, verified, description };
    });
    printTable(rows, 'There are no claims.');
  });
}

async function approve(options: RemoteOptions & { publicKey?: string }, name: string): Promise<void> {
  const body = { public_key: options.publicKey };
  const approved = await callAdmin<ClaimState>(options, 'POST', `claims/${requireName(name)}/approve`, body);
  show(options, approved, () => {
    print(`${approved.domain} is active, with the key ${approved.public_key}. That gives it no relation.`);
  });
}

async function remove(options: RemoteOptions, name: string): Promise<void> {
  const removed = await callAdmin<{ domain: string }>(options, 'DELETE', `claims/${requireName(name)}`);
  show(options, removed, () => {
    print(`The claim on ${removed.domain} is removed.`);
  });
}

export function claims(program: Command): void {
  const group = program.command('claims').description('list, approve and remove claimed names, as an operator');
  const listCommand = remoteCommand(group, 'list', 'list claims', 'operator');
  setAction(
    listCommand.addOption(new Option('--status <status>', 'only these').choices(['pending', 'review', 'active'])),
    list,
  );
  const approveCommand = remoteCommand(group, 'approve <name>', 'activate a claim that waits for review', 'operator');
  setAction(approveCommand.option('--public-key <key>', 'only if the claim has this key'), approve);
  setAction(
    remoteCommand(group, 'remove <name>', 'reject a claim, or take a claimed name out of the directory', 'operator'),
    remove,
  );
}
