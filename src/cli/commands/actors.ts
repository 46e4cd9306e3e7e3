import { Option } from 'commander';
import { isPattern } from '../../core/name-patterns.js';
import { isoTime } from '../../core/quantities.js';
import { addActor } from '../add-actor.js';
import { loadConfig } from '../load-config.js';
import { asFutureTime, asList, asName, type CliCommand, type CommonOptions } from '../options.js';
import { formatTime, show, table } from '../output.js';
import { removeActor } from '../remove-actor.js';

function list(options: CommonOptions): void {
  const { config, keys } = loadConfig(options.config);
  const listed = [...new Set([...keys.byName.keys(), ...config.actors.keys()])].map((name) => {
    const key = isPattern(name) ? undefined : keys.byName.get(name);
    const { owner, relation } = config.actors.get(name) ?? {};
    const expires = relation?.expires === undefined ? undefined : isoTime(relation.expires);
    const holders = { operator: config.operators, owner: config.owners, attester: config.attesters };
    const roles = Object.entries(holders).flatMap(([role, names]) => (!isPattern(name) && names.has(name) ? role : []));
    const role = roles.join(',') || (name === config.name ? 'agent' : 'actor');
    return { name, role, owner, public_key: key, relation: relation && { intents: relation.intents, expires } };
  });
  const rows = listed.map(({ public_key, relation, ...who }) => {
    return { ...who, relation: relation?.intents, expires: formatTime(relation?.expires), 'public key': public_key };
  });
  show(options, { actors: listed }, () => table(rows, 'The config lists nobody.'));
}

export function actors(program: CliCommand): void {
  const group = program.command('actors').description('add, list and remove the names in the config');
  group
    .dataCommand('add <name>', 'add a name or a pattern; a name that needs a key uses or makes keys/NAME.key.json')
    .addOption(
      new Option('--public-key <key>', 'base64, hex, PEM or JWK, or a file that holds it').conflicts('keyFile'),
    )
    .option('--key-file <file>', 'take the public key from this key file')
    .option('--relation', 'give it a relation that covers I-Poll messages and tasks')
    .option('--intents <a,b>', 'give it a relation that covers these actions; "*" is all', asList)
    .option('--expires <when>', 'when the relation ends: 2031-01-01, or 30d from now', asFutureTime)
    .option('--owner <name>', 'the owner who decides what it may do without asking', asName)
    .choiceOption('--role <role>', 'what it is', ['actor', 'owner', 'attester', 'operator'], 'actor')
    .option('--attests <a,b>', 'what an attester may vouch for (default: lane,airlock; with --names, identity)', asList)
    .option('--names <a,b>', 'the names and patterns whose identity an attester may vouch for', asList)
    .addOption(
      new Option('--operator', 'short for --role operator')
        .conflicts(['relation', 'intents', 'expires'])
        .implies({ role: 'operator' }),
    )
    .run(addActor);
  group.dataCommand('remove <name>', 'take a name or a pattern out of the config').run(removeActor);
  group.dataCommand('list', 'list the names in the config; "relations list" shows the relations in force').run(list);
}
