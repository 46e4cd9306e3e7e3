import type { RelationView } from '../../servers/admin/endpoints/relations.js';
import { requireName } from '../../core/names.js';
import { MESSAGE_ACTIONS } from '../../policy/intent.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { asFutureTime, asList, type CliCommand, type RemoteOptions } from '../options.js';
import { type Fields, formatTime, show, table } from '../output.js';

function relationFields({ actor, status, intents, expires, source, by }: RelationView): Fields {
  return { actor, status, intents, expires: formatTime(expires), source, by };
}

async function list(options: RemoteOptions): Promise<void> {
  const found = await listAdmin<RelationView>(options, 'relations');
  show(options, { relations: found }, () => table(found.map(relationFields), 'There are no relations.'));
}

type GrantOptions = RemoteOptions & { intents?: string[]; expires?: string; add?: true };

/** The actor's active relation from the config or the admin API. --add never extends a document or an approval. */
async function activeGrant(options: RemoteOptions, name: string): Promise<RelationView | undefined> {
  const all = await listAdmin<RelationView>(options, 'relations');
  return all.find(
    ({ actor, source, status }) => actor === name && status === 'active' && (source === 'config' || source === 'admin'),
  );
}

async function grant(options: GrantOptions, name: string): Promise<void> {
  const kept = options.add ? await activeGrant(options, requireName(name)) : undefined;
  const intents = kept ? [...new Set([...kept.intents, ...(options.intents ?? MESSAGE_ACTIONS)])] : options.intents;
  const body = { intents, expires: options.expires ?? kept?.expires };
  const relation = await callAdmin<RelationView>(options, 'PUT', `relations/${requireName(name)}`, body);
  show(options, relation, () => table([relationFields(relation)]));
}

async function end(options: RemoteOptions, name: string): Promise<void> {
  const relation = await callAdmin<RelationView>(options, 'DELETE', `relations/${requireName(name)}`);
  show(options, relation, () => `${relation.actor} now has no relation.`);
}

export function relations(program: CliCommand): void {
  const group = program.command('relations').description('grant, end and list relations on a running gateway');
  group.operatorCommand('list', 'list relations, wherever they come from').run(list);
  group
    .operatorCommand('grant <name>', 'give an actor a relation, in place of the one it has')
    .option('--intents <a,b>', 'the actions that it covers; "*" is all (default: I-Poll messages and tasks)', asList)
    .option('--expires <when>', 'when it ends: 2031-01-01, or 30d from now', asFutureTime)
    .option('--add', 'keep the actions, and the expiry, of the relation that it has')
    .run(grant);
  group.operatorCommand('end <name>', "end an actor's relations").run(end);
}
